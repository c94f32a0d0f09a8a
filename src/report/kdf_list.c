// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/kdf_list.h"

#include "base/units.h"
#include "base/wrap.h"
#include "config.h"
#include "report/csv.h"
#include "report/document.h"
#include "report/json_output.h"
#include "report/table.h"

static void set_range(json_object *row, const char *name, bool is_known, int64_t least,
		      int64_t most)
{
	if (!is_known)
		least = most = -1;
	json_set_count(row, label_printf("min_%s", name).text, least);
	json_set_count(row, label_printf("max_%s", name).text, most);
}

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
	set_range(row, "t_cost", !black_box, kdf->scale.min_t_cost, kdf->scale.max_t_cost);
	set_range(row, "memory_kib", kdf->max_memory_kib, (int64_t)kdf->min_memory_kib,
		  (int64_t)kdf->max_memory_kib);
	json_set_count(row, "max_threads", kdf->max_threads);
	json_set_flag(row, "keyslot", kdf_fits_keyslot(kdf));
	json_set_flag(row, "baseline_only", kdf->family == KDF_SHA512_CHAIN);
	json_set_count(row, "code_bytes", kdf->code_bytes ? (int64_t)kdf->code_bytes : -1);
	return row;
}

static void add_text_row(struct table *table, const struct kdf *kdf)
{
	table_add_row(table);
	table_add(table, "%s", kdf->name);
	if (kdf->family == KDF_PHS) {
		table_add(table, "%llu bytes", (unsigned long long)kdf->code_bytes);
		table_add(table, "its own");
		table_add(table, "measured");
	} else {
		table_add(table, "%s", kdf->library->name);
		if (kdf->scale.max_t_cost > INT32_MAX / 4)
			table_add(table, "%s, %u+", kdf->t_cost_meaning, kdf->scale.min_t_cost);
		else
			table_add(table, "%s, %u to %u", kdf->t_cost_meaning, kdf->scale.min_t_cost,
				  kdf->scale.max_t_cost);
		if (kdf->max_memory_kib)
			table_add(table, "%s to %s", format_size_option(kdf->min_memory_kib).text,
				  format_size_option(kdf->max_memory_kib).text);
		else
			table_add(table, "-");
	}
	table_add(table, "%u", kdf->max_threads);
	table_add(table, "%s", kdf_fits_keyslot(kdf) ? "yes" : "no");
}

static struct line describe_libraries(const struct kdf_selection *selection)
{
	struct line names = { "" };

	FOR_EACH (kdf, selection->kdfs, selection->count)
		if (kdf->family != KDF_PHS && !strstr(names.text, kdf->library->name))
			line_add_item(&names, line_printf("%s %s", kdf->library->name,
							  kdf->library->version())
						      .text);
	if (!*names.text)
		return line_printf("A PHS() library is listed with the size of its code.");
	return line_printf("The versions are %s.", names.text);
}

static void print_text(const struct kdf_selection *selection)
{
	CLEANUP(table_free) struct table table = { 0 };
	struct line note = {
		"A KDF's first implementation is its default. sha512-chain is only a baseline."
	};

	table_add_headings(&table, "kdf|impl|time cost|memory|threads|keyslot");
	for (size_t i = 0; i < selection->count; i++)
		add_text_row(&table, &selection->kdfs[i]);
	table_print(stdout, &table);
	putchar('\n');
	wrap_print(stdout, "", "%s", describe_libraries(selection).text);
	if (HAVE_LAB)
		line_append(&note, " --kdf phs:PATH adds a PHS() library.");
	wrap_print(stdout, "", "%s", note.text);
}

void kdf_list_write(enum shape shape, const struct machine *machine,
		    const struct kdf_selection *selection)
{
	CLEANUP(json_release) json_object *document = document_new(machine);
	json_object *rows = json_set_array(document, "kdfs");

	for (size_t i = 0; i < selection->count; i++)
		json_object_array_add(rows, describe(&selection->kdfs[i]));
	if (shape == SHAPE_JSON)
		json_output_set(document);
	else if (shape == SHAPE_CSV)
		csv_write_rows(stdout, rows);
	else
		print_text(selection);
}
