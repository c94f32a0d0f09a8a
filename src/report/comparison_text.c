// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "report/comparison.h"
#include "report/table.h"

typedef struct line entry_text(json_object *entry);

static size_t source_index(json_object *sources, json_object *entry)
{
	size_t index = 0;

	while (index < json_length(sources) &&
	       !text_equal(json_get_text(json_object_array_get_idx(sources, index), "source"),
			   json_get_text(entry, "source")))
		index++;
	return index;
}

/* A row for each KDF and cell, and a column for each source. */
static void write_table(FILE *out, json_object *comparison, const char *key, const char *title,
			entry_text *text_of)
{
	CLEANUP(json_release) json_object *table = json_object_new_array();
	CLEANUP(json_release) json_object *rows = json_object_new_object();
	json_object *sources = json_get(comparison, "sources", json_type_array),
		    *entries = json_get(comparison, key, json_type_array);
	json_object *headings = table_add_headings(table, "kdf|");

	for (size_t i = 0; i < json_length(sources); i++)
		table_add(headings, "%s",
			  json_get_text(json_object_array_get_idx(sources, i), "source"));
	for (size_t i = 0; i < json_length(entries); i++) {
		json_object *entry = json_object_array_get_idx(entries, i);
		struct line name = line_printf("%s\n%s", json_get_text(entry, "kdf"),
					       json_get_text(entry, "cell"));
		json_object *row = json_object_object_get(rows, name.text);

		if (!row) {
			row = table_add_row(table);
			json_object_object_add(rows, name.text, json_object_get(row));
			table_add(row, "%s", json_get_text(entry, "kdf"));
			table_add(row, "%s", json_get_text(entry, "cell"));
		}
		json_object_array_put_idx(row, 2 + source_index(sources, entry),
					  json_text(text_of(entry).text));
	}
	if (json_length(entries) == 0)
		return;
	fprintf(out, "\n%s\n\n", title);
	table_print(out, table);
}

static struct line cell_text(json_object *cell)
{
	struct line text = { "" };

	if (json_get_count(cell, "t_cost") < 0)
		line_append(&text, "unreachable");
	else if (strstr(json_get_text(cell, "cell"), "t="))
		line_append(&text, "%s", format_time(json_get_number(cell, "ms")).text);
	else
		line_append(&text, "t=%lld", (long long)json_get_count(cell, "t_cost"));
	line_append(&text, " (%.2fx)", json_get_number(cell, "speed"));
	return text;
}

static struct line threshold_text(json_object *best)
{
	int64_t memory_kib = json_get_count(best, "memory_kib");

	if (json_get_count(best, "t_cost") < 0)
		return line_printf("none");
	return line_printf("%s%st=%lld",
			   memory_kib > 0 ? format_size((uint64_t)memory_kib).text : "",
			   memory_kib > 0 ? ", " : "", (long long)json_get_count(best, "t_cost"));
}

static struct line summary_text(json_object *summary)
{
	return line_printf("%.2fx over %lld cells", json_get_number(summary, "speed"),
			   (long long)json_get_count(summary, "cells"));
}

void comparison_write_text(FILE *out, json_object *comparison)
{
	CLEANUP(json_release) json_object *table = json_object_new_array();
	json_object *sources = json_get(comparison, "sources", json_type_array);

	for (size_t i = 0; i < json_length(sources); i++) {
		json_object *source = json_object_array_get_idx(sources, i),
			    *row = table_add_row(table);

		table_add(row, "%s", json_get_text(source, "source"));
		table_add(row, "%s", json_get_text(source, "cpu"));
	}
	table_print(out, table);
	write_table(
		out, comparison, "cells",
		"Each cell, and its speed relative to the first column that has it:", cell_text);
	write_table(out, comparison, "thresholds",
		    "The largest cost within each time:", threshold_text);
	write_table(out, comparison, "kdfs",
		    "What each KDF gains (geometric mean of the speeds):", summary_text);
}
