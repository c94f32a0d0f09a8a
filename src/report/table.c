// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/table.h"

#include <stdarg.h>

#include "base/text.h"

#define COLUMNS_MAX 1024

json_object *table_add_row(json_object *table)
{
	json_object *row = json_object_new_array();

	json_object_array_add(table, row);
	return row;
}

void table_add(json_object *row, const char *format, ...)
{
	struct line line;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line.text, sizeof(line.text), format, arguments);
	va_end(arguments);
	json_object_array_add(row, json_text(text_printable(line.text).text));
}

json_object *table_add_headings(json_object *table, const char *headings)
{
	json_object *row = table_add_row(table);
	struct line copy = line_printf("%s", headings);

	for (char *rest = copy.text; rest;)
		table_add(row, "%s", strsep(&rest, "|"));
	return row;
}

static const char *text_at(json_object *row, size_t column)
{
	return json_object_get_string(json_object_array_get_idx(row, column)) ?: "";
}

static int width_of(const char *text)
{
	int characters = 0;

	for (; *text; text++)
		characters += ((unsigned char)*text & 0xc0) != 0x80;
	return characters;
}

void table_print(FILE *out, json_object *table)
{
	int widths[COLUMNS_MAX] = { 0 };

	for (size_t i = 0; i < json_length(table); i++) {
		json_object *row = json_object_array_get_idx(table, i);

		for (size_t column = 0; column < MIN(json_length(row), COLUMNS_MAX); column++)
			widths[column] = MAX(widths[column], width_of(text_at(row, column)));
	}
	for (size_t i = 0; i < json_length(table); i++) {
		json_object *row = json_object_array_get_idx(table, i);
		int gap = 2;

		for (size_t column = 0; column < MIN(json_length(row), COLUMNS_MAX); column++) {
			const char *text = text_at(row, column);

			if (*text) {
				fprintf(out, "%*s%s", gap, "", text);
				gap = 0;
			}
			gap += widths[column] - width_of(text) + 3;
		}
		fputc('\n', out);
	}
}
