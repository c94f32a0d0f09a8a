// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/commands.h"
#include "cli/plugins.h"
#include "report/csv.h"
#include "report/document.h"
#include "report/table.h"

static json_object *describe(const struct kdf *kdf)
{
	json_object *row = json_object_new_object();
	bool black_box = kdf->family == KDF_PHS;
	const struct kdf *by_default = registry_find(kdf->name, NULL);

	json_set_text(row, "kdf", kdf->name);
	json_set_text(row, "impl", kdf->library->name);
	json_set_text(row, "version", black_box ? NULL : kdf->library->version());
	json_set_flag(row, "default", !by_default || by_default->library == kdf->library);
	json_set_text(row, "t_cost_meaning", kdf->t_cost_meaning);
	json_set_count(row, "min_t_cost", black_box ? -1 : (int64_t)kdf->scale.min_t_cost);
	json_set_count(row, "max_t_cost", black_box ? -1 : (int64_t)kdf->scale.max_t_cost);
	json_set_count(row, "min_memory_kib",
		       kdf->max_memory_kib ? (int64_t)kdf->min_memory_kib : -1);
	json_set_count(row, "max_memory_kib",
		       kdf->max_memory_kib ? (int64_t)kdf->max_memory_kib : -1);
	json_set_count(row, "max_threads", kdf->max_threads);
	json_set_flag(row, "keyslot", kdf_fits_keyslot(kdf));
	json_set_flag(row, "baseline_only", kdf->family == KDF_SHA512_CHAIN);
	json_set_count(row, "code_bytes", kdf->code_bytes ? (int64_t)kdf->code_bytes : -1);
	return row;
}

static void add_text_row(json_object *table, const struct kdf *kdf)
{
	json_object *row = table_add_row(table);

	table_add(row, "%s", kdf->name);
	if (kdf->family == KDF_PHS) {
		table_add(row, "%llu bytes of code", (unsigned long long)kdf->code_bytes);
		table_add(row, "its own");
		table_add(row, "measured");
	} else {
		table_add(row, "%s %s", kdf->library->name, kdf->library->version());
		table_add(row, "%s, %u to %u", kdf->t_cost_meaning, kdf->scale.min_t_cost,
			  kdf->scale.max_t_cost);
		table_add(row, "%s",
			  kdf->max_memory_kib
				  ? line_printf("%s to %s", format_size(kdf->min_memory_kib).text,
						format_size(kdf->max_memory_kib).text)
					    .text
				  : "-");
	}
	table_add(row, "%u", kdf->max_threads);
	table_add(row, "%s",
		  kdf_fits_keyslot(kdf)             ? "yes"
		  : kdf->family == KDF_SHA512_CHAIN ? "no (a baseline only)"
						    : "no");
}

static void print_text(const struct kdf_selection *selection)
{
	CLEANUP(json_release) json_object *table = json_object_new_array();

	table_add_headings(table, "kdf|impl|t_cost|memory|threads|keyslot");
	for (size_t i = 0; i < selection->count; i++)
		add_text_row(table, &selection->kdfs[i]);
	table_print(stdout, table);
	puts("\nA KDF's first implementation is its default. --kdf phs:PATH adds a PHS() library.");
}

int command_list(const struct options *options)
{
	CLEANUP(registry_selection_free) struct kdf_selection selection = { 0 };
	CLEANUP(json_release) json_object *document = NULL;
	struct machine machine;
	json_object *rows;
	int r = registry_select_all(options->kdf, options->impl, &selection);

	if (r == 0)
		r = plugins_inspect(&selection);
	if (r < 0)
		return r;
	machine_read("", &machine);
	document = document_new(&machine);
	rows = json_set_array(document, "kdfs");
	for (size_t i = 0; i < selection.count; i++)
		json_object_array_add(rows, describe(&selection.kdfs[i]));
	if (format_is(options->format, "json"))
		document_print(document);
	else if (format_is(options->format, "csv"))
		csv_write_rows(stdout, rows);
	else
		print_text(&selection);
	return 0;
}
