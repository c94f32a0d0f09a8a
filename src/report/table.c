// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/table.h"

#include <stdarg.h>

#include "base/array.h"
#include "base/text.h"

#define COLUMNS_MAX 1024
#define INDENT 2
#define GAP 3

struct layout {
	size_t widths[COLUMNS_MAX];
	size_t column_count;
};

void table_free(struct table *table)
{
	for (size_t i = 0; i < table->cell_count; i++)
		free(table->cells[i].text);
	free(table->cells);
}

void table_add_row(struct table *table)
{
	table->row++;
	table->column = 0;
}

void table_add(struct table *table, const char *format, ...)
{
	size_t column = table->column++;
	struct table_cell *cell =
		column < COLUMNS_MAX ? ARRAY_APPEND(table->cells, table->cell_count) : NULL;
	struct line line;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line.text, sizeof(line.text), format, arguments);
	va_end(arguments);
	if (cell)
		*cell = (struct table_cell){ table->row, column,
					     strdup(text_printable(line.text).text) };
}

struct table *table_add_headings(struct table *table, const char *headings)
{
	struct line copy = line_printf("%s", headings);

	table_add_row(table);
	for (char *rest = copy.text; rest;)
		table_add(table, "%s", strsep(&rest, "|"));
	return table;
}

static size_t width_of(const char *text, size_t length)
{
	size_t characters = 0;

	for (size_t i = 0; i < length; i++)
		characters += ((unsigned char)text[i] & 0xc0) != 0x80;
	return characters;
}

/* The length of the next piece that is not broken: up to a comma, or up to an arrow. */
static size_t piece_length(const char *text)
{
	const char *comma = strstr(text, ", "), *arrow = strstr(text + !!*text, " ->");
	size_t length = comma ? (size_t)(comma + 1 - text) : strlen(text);

	return arrow ? MIN(length, (size_t)(arrow - text)) : length;
}

/* As many pieces as fit the width, and at least one. */
static size_t line_length(const char *text, size_t width)
{
	size_t length = piece_length(text);

	while (text[length] && width_of(text, length + piece_length(text + length)) <= width)
		length += piece_length(text + length);
	return length;
}

/* Sets each column to its widest line, when cells are broken at `width`. Returns the total. */
static size_t lay_out(const struct table *table, size_t width, struct layout *out)
{
	size_t total = INDENT;

	*out = (struct layout){ 0 };
	for (const struct table_cell *cell = table->cells; cell < table->cells + table->cell_count;
	     cell++) {
		size_t *widest = &out->widths[cell->column];

		for (const char *text = cell->text ?: ""; *text; text += strspn(text, " ")) {
			size_t length = line_length(text, width);

			*widest = MAX(*widest, width_of(text, length));
			text += length;
		}
		out->column_count = MAX(out->column_count, cell->column + 1);
	}
	for (size_t i = 0; i < out->column_count; i++)
		total += out->widths[i] + (i ? GAP : 0);
	return total;
}

/* Prints one line of each text, and moves on past it. Returns whether any text is left. */
static bool print_line(FILE *out, const struct layout *layout, const char **texts)
{
	size_t gap = INDENT;
	bool more = false;

	for (size_t i = 0; i < layout->column_count; i++) {
		const char *text = texts[i] ?: "";
		size_t length = line_length(text, layout->widths[i]);

		if (length) {
			fprintf(out, "%*s%.*s", (int)gap, "", (int)length, text);
			gap = 0;
		}
		gap += layout->widths[i] - width_of(text, length) + GAP;
		texts[i] = text + length + strspn(text + length, " ");
		more |= *texts[i] != '\0';
	}
	fputc('\n', out);
	return more;
}

void table_print(FILE *out, const struct table *table)
{
	struct layout layout;
	size_t width = table->width_limit ?: SIZE_MAX;

	while (lay_out(table, width, &layout) > (table->width_limit ?: SIZE_MAX) && width > 0)
		width--;
	for (size_t first = 0, end = 0; first < table->cell_count; first = end) {
		const char *texts[COLUMNS_MAX] = { 0 };

		for (; end < table->cell_count && table->cells[end].row == table->cells[first].row;
		     end++)
			texts[table->cells[end].column] = table->cells[end].text;
		while (print_line(out, &layout, texts))
			continue;
	}
}
