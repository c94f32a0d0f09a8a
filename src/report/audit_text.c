// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "base/units.h"
#include "report/audit.h"
#include "report/csv.h"
#include "report/table.h"

static void add_keyslot_row(json_object *table, json_object *keyslot)
{
	json_object *row = table_add_row(table);
	int64_t memory_kib = json_get_count(keyslot, "memory_kib");
	struct line notes = csv_flatten(json_get(keyslot, "token_types", json_type_array));

	table_add(row, "%lld", (long long)json_get_count(keyslot, "keyslot"));
	table_add(row, "%s", json_get_text(keyslot, "kdf"));
	table_add(row, "%s", memory_kib < 0 ? "-" : format_size((uint64_t)memory_kib).text);
	table_add(row, "%lld", (long long)json_get_count(keyslot, "t_cost"));
	table_add(row, "%lld", (long long)json_get_count(keyslot, "threads"));
	table_add(row, "%s",
		  json_get_flag(keyslot, "bound") ? json_get_text(keyslot, "priority") : "unbound");
	table_add(row, "%s%s", json_get_flag(keyslot, "scaled") ? "about " : "",
		  format_time(json_get_number(keyslot, "predicted_ms")).text);
	table_add(row, "%s%s%s", format_time(json_get_number(keyslot, "cumulative_ms")).text,
		  *json_get_text(keyslot, "profile") ? " on " : "",
		  json_get_text(keyslot, "profile"));
	table_add(row, "%s", notes.text);
}

static void write_findings(FILE *out, json_object *findings)
{
	for (size_t i = 0; i < json_length(findings); i++) {
		json_object *finding = json_object_array_get_idx(findings, i);

		fprintf(out, "\n  %s (%s): %s\n    %s\n", json_get_text(finding, "id"),
			json_get_text(finding, "severity"),
			text_printable(json_get_text(finding, "message")).text,
			text_printable(json_get_text(finding, "fix")).text);
	}
}

static void write_device(FILE *out, json_object *device)
{
	CLEANUP(json_release) json_object *table = json_object_new_array();
	json_object *keyslots = json_get(device, "keyslots", json_type_array);
	double wrong_ms = json_get_number(device, "wrong_passphrase_ms");
	double rate = json_get_number(device, "estimated_guesses_per_s");

	fprintf(out, "%s: LUKS%lld, %s\n\n", text_printable(json_get_text(device, "path")).text,
		(long long)json_get_count(device, "luks_version"),
		text_printable(json_get_text(device, "uuid")).text);
	table_add_headings(table,
			   json_length(keyslots)
				   ? "keyslot|kdf|memory|t_cost|threads|priority|unlock|wait|tokens"
				   : "no keyslots");
	for (size_t i = 0; i < json_length(keyslots); i++)
		add_keyslot_row(table, json_object_array_get_idx(keyslots, i));
	table_print(out, table);
	fputs(isnan(wrong_ms) && isnan(rate) ? "" : "\n", out);
	if (!isnan(wrong_ms))
		fprintf(out, "  A mistyped passphrase costs %s.\n", format_time(wrong_ms).text);
	if (!isnan(rate))
		fprintf(out,
			"  Rough estimate: one %s tries %.10g guesses a second on keyslot %lld, "
			"the weakest.\n",
			ATTACK_GPU, rate, (long long)json_get_count(device, "weakest_keyslot"));
	write_findings(out, json_get(device, "findings", json_type_array));
}

void audit_report_text(FILE *out, json_object *document)
{
	json_object *devices = json_get(document, "devices", json_type_array);
	struct label least = format_time(json_get_number(document, "total_min_ms"));
	struct label most = format_time(json_get_number(document, "total_max_ms"));
	size_t shown = 0;

	for (size_t i = 0; i < json_length(devices); i++) {
		json_object *device = json_object_array_get_idx(devices, i);

		if (json_get_count(device, "luks_version") < 0)
			continue;
		fputs(shown++ ? "\n" : "", out);
		write_device(out, device);
	}
	if (shown < 2 || isnan(json_get_number(document, "total_min_ms")))
		return;
	fprintf(out, "\nAll %zu devices in turn take %s", shown, least.text);
	if (!text_equal(least.text, most.text))
		fprintf(out, " to %s, depending on the passphrase", most.text);
	fputs(".\n", out);
}
