// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/csv.h"

#include "report/document.h"
#include "report/formats.h"

struct line csv_flatten(json_object *value)
{
	struct line line = { "" };

	if (json_object_is_type(value, json_type_object))
		return line_printf("%s",
				   json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN));
	if (!json_object_is_type(value, json_type_array))
		return text_printable(json_object_get_string(value) ?: "");
	for (size_t i = 0; i < json_length(value); i++)
		line_append(&line, "%s%s", i ? " " : "",
			    json_object_get_string(json_object_array_get_idx(value, i)));
	return text_printable(line.text);
}

static void write_field(FILE *out, json_object *value)
{
	struct line line = csv_flatten(value);
	const char *first = line.text + strspn(line.text, " ");
	/* A spreadsheet would run such text as a formula; the apostrophe keeps it text. */
	bool formula =
		json_object_is_type(value, json_type_string) && *first && strchr("=+-@", *first);
	const char *quote = formula || strpbrk(line.text, ",;\"") ? "\"" : "";

	fputs(quote, out);
	if (formula)
		fputc('\'', out);
	for (const char *at = line.text; *at; at++) {
		if (*at == '"')
			fputc('"', out);
		fputc(*at, out);
	}
	fputs(quote, out);
}

static void write_record(FILE *out, json_object *row, bool header)
{
	const char *separator = "";

	json_object_object_foreach (row, key, value) {
		fputs(separator, out);
		if (header)
			fputs(key, out);
		else
			write_field(out, value);
		separator = ",";
	}
	fputs("\r\n", out);
}

void csv_write_header(FILE *out, json_object *row)
{
	write_record(out, row, true);
}

void csv_write_row(FILE *out, json_object *row)
{
	write_record(out, row, false);
}

void csv_write_rows(FILE *out, json_object *rows)
{
	for (size_t i = 0; i < json_length(rows); i++) {
		if (i == 0)
			csv_write_header(out, json_object_array_get_idx(rows, i));
		csv_write_row(out, json_object_array_get_idx(rows, i));
	}
}

void csv_write(FILE *out, const struct report *report)
{
	CLEANUP(json_release) json_object *rows = json_object_new_array();

	for (size_t i = 0; i < report->result_count; i++)
		json_object_array_add(rows, document_result(&report->results[i]));
	csv_write_rows(out, rows);
}
