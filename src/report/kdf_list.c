// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/kdf_list.h"

#include "base/units.h"
#include "base/wrap.h"
#include "config.h"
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
		table_add(table, "%s",
			  kdf->max_memory_kib
				  ? line_printf("%s to %s",
						format_size_option(kdf->min_memory_kib).text,
						format_size_option(kdf->max_memory_kib).text)
					    .text
				  : "-");
	}
	table_add(table, "%u", kdf->max_threads);
	table_add(table, "%s", kdf_fits_keyslot(kdf) ? "yes" : "no");
}

static struct line describe_libraries(const struct kdf_selection *selection)
{
	struct line names = { "" };

	for (const struct kdf *kdf = selection->kdfs; kdf < selection->kdfs + selection->count;
	     kdf++)
		if (kdf->family != KDF_PHS && !strstr(names.text, kdf->library->name))
			line_append(&names, "%s%s %s", *names.text ? ", " : "The versions are ",
				    kdf->library->name, kdf->library->version());
	line_append(&names, "%s",
		    *names.text ? "." : "A PHS() library is listed with the size of its code.");
	return names;
}

static void print_text(const struct kdf_selection *selection)
{
	CLEANUP(table_free) struct table table = { 0 };

	table_add_headings(&table, "kdf|impl|t_cost|memory|threads|keyslot");
	for (size_t i = 0; i < selection->count; i++)
		add_text_row(&table, &selection->kdfs[i]);
	table_print(stdout, &table);
	putchar('\n');
	wrap_print(stdout, "", describe_libraries(selection).text);
	wrap_print(stdout, "",
		   line_printf("A KDF's first implementation is its default. sha512-chain is only "
			       "a baseline.%s",
			       HAVE_LAB ? " --kdf phs:PATH adds a PHS() library." : "")
			   .text);
}

void kdf_list_write(enum shape shape, const struct machine *machine,
		    const struct kdf_selection *selection)
{
	CLEANUP(json_release) json_object *document = document_new(machine);
	json_object *rows = json_set_array(document, "kdfs");

	for (size_t i = 0; i < selection->count; i++)
		json_object_array_add(rows, describe(&selection->kdfs[i]));
	if (shape == SHAPE_JSON)
		document_print(document);
	else if (shape == SHAPE_CSV)
		csv_write_rows(stdout, rows);
	else
		print_text(selection);
}
