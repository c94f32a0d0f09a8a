// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/json.h"
#include "base/list.h"

/*
 * Sets saved documents side by side. A source is one file, or one implementation in a file that
 * has several for a KDF. Speeds are relative to the first source that has the same cell.
 */
struct comparison_input {
	const char *path;
	json_object *document;
};

/* Adds the arrays `sources`, `cells`, `thresholds` and `kdfs` to `out`. */
int comparison_build(const struct comparison_input *inputs, size_t count,
		     const struct list *thresholds_ms, json_object *out);

void comparison_write_text(FILE *out, json_object *comparison);
