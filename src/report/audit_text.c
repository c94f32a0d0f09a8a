// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "audit/attack.h"
#include "base/units.h"
#include "report/audit.h"
#include "report/table.h"

static void add_keyslot_row(struct table *table, const struct header *header,
			    const struct audited_keyslot *audited)
{
	const struct keyslot *keyslot = &audited->keyslot;
	const struct kdf_cost *cost = &keyslot->kdf.cost;
	struct line tokens = { "" };

	for (int i = 0; i < TOKENS_MAX; i++)
		if (keyslot->tokens & 1U << i)
			line_append(&tokens, "%s%s", *tokens.text ? " " : "",
				    header->tokens[i].type.text);
	table_add_row(table);
	table_add(table, "%d", keyslot->number);
	table_add(table, "%s", keyslot_kdf_name(&keyslot->kdf).text);
	table_add(table, "%s",
		  keyslot->kdf.family == KDF_PBKDF2 ? "-" : format_size(cost->memory_kib).text);
	table_add(table, "%u", cost->t_cost);
	table_add(table, "%u", cost->threads);
	table_add(table, "%s", keyslot->bound ? priority_name(keyslot->priority) : "unbound");
	table_add(table, "%s%s", audited->own.scaled ? "about " : "",
		  format_time(audited->own.ms).text);
	table_add(table, "%s%s%s", format_time(audit_wait_ms(audited)).text,
		  audited->own.profile ? " on " : "", audited->own.profile ?: "");
	table_add(table, "%s", tokens.text);
}

static void write_findings(FILE *out, const struct audited_device *device)
{
	for (size_t i = 0; i < device->finding_count; i++) {
		const struct finding *finding = &device->findings[i];

		fprintf(out, "\n  %s (%s): %s\n", finding_id(finding->kind),
			finding_severity(finding->kind),
			text_printable(finding->message.text).text);
		if (*finding->fix.text)
			fprintf(out, "    %s\n", text_printable(finding->fix.text).text);
	}
}

static void write_device(FILE *out, const struct audited_device *device)
{
	CLEANUP(table_free) struct table table = { 0 };
	const struct header *header = &device->header;
	double wrong_ms = audit_wrong_passphrase_ms(device);
	double rate = attack_weakest_guesses_per_s(header);

	fprintf(out, "%s: LUKS%d, %s\n\n", text_printable(device->path).text, header->version,
		text_printable(header->uuid.text).text);
	table_add_headings(&table,
			   device->keyslot_count
				   ? "keyslot|kdf|memory|t_cost|threads|priority|unlock|wait|tokens"
				   : "no keyslots");
	for (size_t i = 0; i < device->keyslot_count; i++)
		add_keyslot_row(&table, header, &device->keyslots[i]);
	table_print(out, &table);
	fputs(isnan(wrong_ms) && isnan(rate) ? "" : "\n", out);
	if (!isnan(wrong_ms))
		fprintf(out, "  A mistyped passphrase costs %s.\n", format_time(wrong_ms).text);
	if (!isnan(rate))
		fprintf(out,
			"  Rough estimate: one %s tries %.10g guesses a second on keyslot %d, "
			"the weakest.\n",
			ATTACK_GPU, rate, attack_weakest(header)->number);
	write_findings(out, device);
}

void audit_write_text(FILE *out, const struct audited_device *devices, size_t count)
{
	struct audit_totals totals = audit_add_up(devices, count);
	struct label least = format_time(totals.least_ms), most = format_time(totals.most_ms);
	size_t shown = 0;

	for (size_t i = 0; i < count; i++) {
		if (!devices[i].header.version)
			continue;
		fputs(shown++ ? "\n" : "", out);
		write_device(out, &devices[i]);
	}
	if (shown < 2 || isnan(totals.least_ms))
		return;
	fprintf(out, "\nAll %zu devices in turn take %s", shown, least.text);
	if (!text_equal(least.text, most.text))
		fprintf(out, " to %s, depending on the passphrase", most.text);
	fputs(".\n", out);
}
