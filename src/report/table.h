// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/macros.h"

/* Aligned columns for people. Start with a zeroed table. */
struct table {
	struct table_cell {
		size_t row, column;
		char *text;
	} * cells;
	size_t cell_count;
	size_t row, column; /* where the next cell goes */
};

void table_free(struct table *table);

void table_add_row(struct table *table);

/* Adds a cell to the last row. Control characters in the text are spelled out. */
void table_add(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds a row from headings that are separated by '|'. Returns the table, for more cells. */
struct table *table_add_headings(struct table *table, const char *headings);

/* Wide cells break into lines. Columns that still do not fit follow in a table of their own. */
void table_print(FILE *out, const struct table *table);
