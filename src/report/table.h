// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/json.h"

/* Aligned columns for people. A table is a JSON array of rows, and a row an array of strings. */

json_object *table_add_row(json_object *table);

/* Control characters in the text are spelled out. */
void table_add(json_object *row, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds a row from headings that are separated by '|'. */
json_object *table_add_headings(json_object *table, const char *headings);

void table_print(FILE *out, json_object *table);
