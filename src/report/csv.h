// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/json.h"
#include "base/text.h"

/* RFC 4180, from JSON objects that all have the same keys. */
void csv_write_header(FILE *out, json_object *row);
void csv_write_row(FILE *out, json_object *row);

/* The header, then every row of an array. */
void csv_write_rows(FILE *out, json_object *rows);

/* A value as one word: null is empty, an array is joined by spaces, an object stays JSON. */
struct line csv_flatten(json_object *value);
