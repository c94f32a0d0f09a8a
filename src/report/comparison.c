// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/comparison.h"
#include "base/wrap.h"
#include "report/table.h"

typedef struct line point_text(const struct point *point, const char *cell);

/* A row for each KDF and cell, and a column for each source. */
static void write_table(FILE *out, const struct comparison *comparison,
			const struct point_table *points, const char *title, point_text *text_of)
{
	CLEANUP(table_free) struct table table = { 0 };

	if (points->point_count == 0)
		return;
	table_add_headings(&table, "kdf|");
	for (size_t source = 0; source < comparison->source_count; source++)
		table_add(&table, "%s", comparison->sources[source].name.text);
	for (size_t i = 0; i < points->line_count; i++) {
		const struct point_line *line = points->lines[i];

		table_add_row(&table);
		table_add(&table, "%s", line->kdf);
		table_add(&table, "%s", line->cell);
		for (size_t source = 0; source < comparison->source_count; source++) {
			uint32_t after = line->points[source];
			struct line text = { "" };

			if (after)
				text = text_of(&points->points[after - 1], line->cell);
			table_add(&table, "%s", text.text);
		}
	}
	fputc('\n', out);
	wrap_print(out, "", "%s", title);
	fputc('\n', out);
	table_print(out, &table);
}

static struct line cell_text(const struct point *point, const char *cell)
{
	if (point->t_cost < 0)
		return line_printf("unreachable (%.2fx)", point->speed);
	if (strstr(cell, "t="))
		return line_printf("%s (%.2fx)", format_time(point->ms).text, point->speed);
	return line_printf("t=%lld (%.2fx)", (long long)point->t_cost, point->speed);
}

static struct line threshold_text(const struct point *best, const char *cell)
{
	(void)cell;
	if (best->t_cost < 0)
		return line_printf("none");
	if (best->memory_kib <= 0)
		return line_printf("t=%lld", (long long)best->t_cost);
	return line_printf("%s, t=%lld", format_size((uint64_t)best->memory_kib).text,
			   (long long)best->t_cost);
}

static struct line summary_text(const struct point *mean, const char *cell)
{
	(void)cell;
	return line_printf("%.2fx over %zu results", mean->speed, mean->cell_count);
}

void comparison_write_text(FILE *out, const struct comparison *comparison)
{
	CLEANUP(table_free) struct table table = { 0 };

	for (size_t i = 0; i < comparison->source_count; i++) {
		table_add_row(&table);
		table_add(&table, "%s", comparison->sources[i].name.text);
		table_add(&table, "%s", comparison->sources[i].cpu);
	}
	table_print(out, &table);
	write_table(out, comparison, &comparison->cells,
		    "Each result, and its speed relative to the first column (t is the time cost):",
		    cell_text);
	write_table(out, comparison, &comparison->thresholds,
		    "The largest cost within each time:", threshold_text);
	write_table(out, comparison, &comparison->kdfs,
		    "What each KDF gains (geometric mean of the speeds):", summary_text);
}

/* Appends an object with the members that cells and thresholds share. */
static json_object *append_point(json_object *array, const struct comparison *comparison,
				 const struct point_table *table, const struct point *point)
{
	json_object *object = json_append_object(array);

	json_set_text(object, "kdf", table->lines[point->line]->kdf);
	json_set_text(object, "cell", table->lines[point->line]->cell);
	json_set_text(object, "source", comparison->sources[point->source].name.text);
	json_set_count(object, "memory_kib", point->memory_kib);
	json_set_count(object, "t_cost", point->t_cost);
	json_set_number(object, "ms", point->ms);
	return object;
}

void comparison_add_to_json(json_object *document, const struct comparison *comparison)
{
	const struct point_table *cells = &comparison->cells, *kdfs = &comparison->kdfs,
				 *thresholds = &comparison->thresholds;
	json_object *array = json_set_array(document, "sources");

	for (size_t i = 0; i < comparison->source_count; i++) {
		json_object *source = json_append_object(array);

		json_set_text(source, "source", comparison->sources[i].name.text);
		json_set_text(source, "cpu", comparison->sources[i].cpu);
	}
	array = json_set_array(document, "cells");
	for (size_t i = 0; i < cells->point_count; i++)
		json_set_number(append_point(array, comparison, cells, &cells->points[i]), "speed",
				cells->points[i].speed);
	array = json_set_array(document, "thresholds");
	for (size_t i = 0; i < thresholds->point_count; i++)
		json_set_count(append_point(array, comparison, thresholds, &thresholds->points[i]),
			       "threshold_ms", (int64_t)thresholds->points[i].threshold_ms);
	array = json_set_array(document, "kdfs");
	FOR_EACH (mean, kdfs->points, kdfs->point_count) {
		json_object *object = json_append_object(array);

		json_set_text(object, "kdf", kdfs->lines[mean->line]->kdf);
		json_set_text(object, "source", comparison->sources[mean->source].name.text);
		json_set_number(object, "speed", mean->speed);
		json_set_count(object, "cells", (int64_t)mean->cell_count);
	}
}
