// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/json.h"

/*
 * The one object on stdout. Its `error` is known only when the command has ended, so commands hand
 * their document over, and main() has it printed.
 */

/* Until the end, a signal prints an object with an error. */
void json_output_prepare_for_signal(void);

/* Keeps a reference to the command's document. */
void json_output_set(json_object *document);

/* For a sweep: prints the document's members now, and then its `rows` as they come. */
void json_output_begin_rows(json_object *document);
void json_output_add_row(json_object *row);

/* Prints what remains. The failure's code is 0 after a success. */
void json_output_end(const struct failure *failure);
