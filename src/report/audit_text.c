// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "audit/attack.h"
#include "audit/waits.h"
#include "base/units.h"
#include "report/audit.h"
#include "report/table.h"

#define COLUMNS 80

static void add_keyslot_row(struct table *table, const struct audited_device *device,
			    const struct audited_keyslot *audited)
{
	const struct header *header = &device->header;
	const struct keyslot *keyslot = &audited->keyslot;
	const struct kdf_cost *cost = &keyslot->kdf.cost;
	struct line tokens = { "" };

	for (int i = 0; i < TOKENS_MAX; i++)
		if (keyslot->tokens & 1U << i)
			line_append(&tokens, "%s%s", *tokens.text ? " " : "",
				    header->tokens[i].type.text);
	if (audited->key_file)
		line_append(&tokens, "%s%s", *tokens.text ? " " : "",
			    device->boot->volume.key.path.text);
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

/* Findings that have one remedy stand together, above it. */
static void write_findings(FILE *out, const struct audited_device *device)
{
	const char *last_fix = "";

	for (size_t i = 0; i < device->finding_count; i++) {
		const struct finding *finding = &device->findings[i];
		const char *fix = finding->fix.text;

		fprintf(out, "%s  %s (%s): %s\n", *fix && text_equal(fix, last_fix) ? "" : "\n",
			finding_id(finding->kind), finding_severity(finding->kind),
			text_printable(finding->message.text).text);
		if (*fix &&
		    (i + 1 == device->finding_count || !text_equal(fix, finding[1].fix.text)))
			fprintf(out, "    %s\n", text_printable(fix).text);
		last_fix = fix;
	}
}

static void write_title(FILE *out, const struct audited_device *device)
{
	const struct named_volume *volume = &device->boot->volume;
	struct line facts[BOOT_FACTS_MAX];
	size_t count;

	fputs(text_printable(device->path).text, out);
	if (*volume->name.text)
		fprintf(out, " (%s)", text_printable(volume->name.text).text);
	if (device->absent) {
		fprintf(out, ": absent; %s (%s)\n",
			volume->by_linux ? "the boot can do without it"
					 : "only GRUB's files name it",
			text_printable(volume->origin.text).text);
		return;
	}
	fprintf(out, ": LUKS%d, %s\n\n", device->header.version,
		text_printable(device->header.uuid.text).text);
	count = boot_facts(device->boot, facts);
	for (size_t i = 0; i < count; i++)
		text_print_wrapped(out, facts[i].text, "  - ", COLUMNS);
	if (device->by_grub)
		text_print_wrapped(out,
				   "The table has GRUB's order and times, and none for a keyslot "
				   "that GRUB passes over.",
				   "  - ", COLUMNS);
	fputs(count || device->by_grub ? "\n" : "", out);
}

static void append_stage(struct line *text, const struct audited_device *stage, const char *where)
{
	const struct audited_keyslot *usual = waits_usual_keyslot(stage);

	line_append(text, " %s for keyslot %d%s", format_time(audit_wait_ms(usual)).text,
		    usual->keyslot.number, where);
}

static void write_boot_wait(FILE *out, const struct audited_device *device)
{
	struct line text = { "An ordinary boot waits" };

	if (isnan(waits_boot_ms(device)))
		return;
	append_stage(&text, device, device->by_grub ? " in GRUB" : "");
	if (device->after_grub && !device->boot->volume.noauto) {
		line_append(&text, ", then");
		append_stage(&text, device->after_grub, " in Linux");
	}
	line_append(&text, ".");
	text_print_wrapped(out, text.text, "  ", COLUMNS);
}

static void write_device(FILE *out, const struct audited_device *device)
{
	CLEANUP(table_free) struct table table = { 0 };
	const struct header *header = &device->header;
	double wrong_ms = waits_wrong_passphrase_ms(device);
	double rate = attack_weakest_guesses_per_s(header);

	table_add_headings(
		&table,
		device->keyslot_count
			? "keyslot|kdf|memory|t_cost|threads|priority|unlock|wait|tokens, key file"
			: "no keyslots");
	for (size_t i = 0; i < device->keyslot_count; i++)
		add_keyslot_row(&table, device, &device->keyslots[i]);
	table_print(out, &table);
	fputs(isnan(wrong_ms) && isnan(rate) ? "" : "\n", out);
	write_boot_wait(out, device);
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
	struct wait_totals totals = waits_add_up(devices, count);
	struct label least = format_time(totals.least_ms), most = format_time(totals.most_ms);
	size_t shown = 0, present = 0;

	for (size_t i = 0; i < count; i++) {
		if (!devices[i].header.version && !devices[i].absent)
			continue;
		fputs(shown++ ? "\n" : "", out);
		write_title(out, &devices[i]);
		if (!devices[i].absent)
			write_device(out, &devices[i]);
		present += !devices[i].absent;
	}
	if (present > 1 && !isnan(totals.boot_ms))
		fprintf(out, "\nAn ordinary boot waits %s in all.\n",
			format_time(totals.boot_ms).text);
	if (present < 2 || !isnan(totals.boot_ms) || isnan(totals.least_ms))
		return;
	fprintf(out, "\nAll %zu devices in turn take %s", present, least.text);
	if (!text_equal(least.text, most.text))
		fprintf(out, " to %s, depending on the passphrase", most.text);
	fputs(".\n", out);
}
