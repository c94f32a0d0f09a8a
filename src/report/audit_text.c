// SPDX-License-Identifier: GPL-2.0-or-later
#include "audit/attack.h"
#include "audit/waits.h"
#include "base/units.h"
#include "base/wrap.h"
#include "report/audit.h"
#include "report/table.h"

static void add_keyslot_row(struct table *table, const struct audited_keyslot *audited)
{
	const struct keyslot *keyslot = &audited->keyslot;
	const struct kdf_cost *cost = &keyslot->kdf.cost;

	table_add_row(table);
	table_add(table, "%d", keyslot->number);
	table_add(table, "%s", keyslot_kdf_name(&keyslot->kdf).text);
	table_add(table, "%s",
		  keyslot->kdf.family == KDF_PBKDF2 ? "-" : format_size(cost->memory_kib).text);
	table_add(table, "%u", cost->t_cost);
	table_add(table, "%u", cost->threads);
	table_add(table, "%s", keyslot->bound ? priority_name(keyslot->priority) : "unbound");
	table_add(table, "%s%s", audited->own.scaled ? "~" : "", format_time(audited->own.ms).text);
	table_add(table, "%s", format_time(audit_wait_ms(audited)).text);
}

#define SAY(...) wrap_print(out, "  ", __VA_ARGS__)

static void write_keyslot_notes(FILE *out, const struct audited_device *device)
{
	const char *last_profile = NULL;
	bool any_scaled = false;

	FOR_EACH_AUDITED (audited, device) {
		const char *manager =
			opener_keyslot_manager(device->boot, &device->header, &audited->keyslot);
		int number = audited->keyslot.number;

		for (int i = 0; i < TOKENS_MAX; i++)
			if (audited->keyslot.tokens & 1U << i)
				SAY("Keyslot %d has token %d, of the type %s.", number, i,
				    device->header.tokens[i].type.text);
		if (audited->key_file)
			SAY("Keyslot %d opens with %s.", number,
			    key_file_describe(audit_key_file(device, number)).text);
		if (manager)
			SAY("Keyslot %d is taken to hold the random key of %s.", number, manager);
		if (audited->own.profile && audited->own.profile != last_profile)
			SAY("The times%s are those on %s.",
			    last_profile ? label_printf(" from keyslot %d down", number).text : "",
			    audited->own.profile);
		last_profile = audited->own.profile ?: last_profile;
		any_scaled |= audited->own.scaled;
	}
	if (device->being_written)
		SAY("A write by kdfcal is running, so its spare keyslot is not judged. Audit the "
		    "volume again when it has ended.");
	if (any_scaled)
		SAY("A time with ~ is scaled from another memory size, and so is rougher.");
}

/* Findings that have one fix stand together, above it. */
void audit_write_findings(FILE *out, const struct audited_device *device,
			  bool (*is_told)(const void *context, const struct finding *finding),
			  const void *context)
{
	const char *fix = "";

	FOR_EACH (finding, device->findings, device->finding_count) {
		bool is_new = !*fix || !text_equal(fix, finding->fix.text);

		if (is_told && is_told(context, finding))
			continue;
		if (is_new && *fix)
			wrap_command(out, 4, fix);
		if (is_new)
			fputc('\n', out);
		SAY("%s (%s): %s", finding_id(finding->kind), finding_severity(finding->kind),
		    finding->message.text);
		fix = finding->fix.text;
	}
	if (*fix)
		wrap_command(out, 4, fix);
}

void audit_write_removals(FILE *out, const struct audited_device *device, uint32_t keyslots)
{
	uint32_t told = 0;

	FOR_EACH (finding, device->findings, device->finding_count) {
		if (!*finding->removal.text || !(keyslots & ~told & 1U << finding->keyslot))
			continue;
		if (!told) {
			fputc('\n', out);
			wrap_print(out, "  - ",
				   "If nobody has the key of a weak keyslot, remove that instead:");
		}
		told |= 1U << finding->keyslot;
		wrap_command(out, 6, finding->removal.text);
	}
}

static void write_title(FILE *out, const struct audited_device *device)
{
	const struct named_volume *volume = &device->boot->volume;
	struct line facts[BOOT_FACTS_MAX];
	struct line title = line_printf("%s", device->path);
	size_t count;

	if (*volume->name.text)
		line_append(&title, " (%s)", volume->name.text);
	if (device->absent)
		line_append(&title, ": absent; %s (%s)",
			    volume->by_linux ? "the boot can do without it"
					     : "only GRUB's files name it",
			    volume->origin.text);
	else
		line_append(&title, ": LUKS%d, %s", device->header.version,
			    device->header.uuid.text);
	wrap_print(out, "", "%s", title.text);
	if (device->absent)
		return;
	fputc('\n', out);
	count = boot_facts(device->boot, facts);
	for (size_t i = 0; i < count; i++)
		wrap_print(out, "  - ", "%s", facts[i].text);
	if (device->by_grub)
		wrap_print(out, "  - ",
			   "The table has GRUB's order and times, and none for a keyslot that GRUB "
			   "passes over.");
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
	wrap_print(out, "  ", "%s", text.text);
}

static void write_device(FILE *out, const struct audited_device *device)
{
	CLEANUP(table_free) struct table table = { 0 };
	double wrong_ms = waits_wrong_passphrase_ms(device);
	double rate = attack_weakest_guesses_per_s(device);

	table_add_headings(&table, device->keyslot_count
					   ? "slot|kdf|memory|t_cost|threads|priority|unlock|wait"
					   : "no keyslots");
	for (size_t i = 0; i < device->keyslot_count; i++)
		add_keyslot_row(&table, &device->keyslots[i]);
	table_print(out, &table);
	fputs(isnan(wrong_ms) && isnan(rate) ? "" : "\n", out);
	write_keyslot_notes(out, device);
	write_boot_wait(out, device);
	if (!isnan(wrong_ms))
		fprintf(out, "  A mistyped passphrase costs %s.\n", format_time(wrong_ms).text);
	if (!isnan(rate)) {
		SAY("One %s tries roughly %s guesses a second on keyslot %d, the weakest. That "
		    "is " ATTACK_BASIS ".",
		    ATTACK_GPU, attack_format_rate(rate).text, attack_weakest(device)->number);
		wrap_print(out, "  enough: ", "%s. An audit sees no passphrase.",
			   attack_describe_enough(rate).text);
	}
	audit_write_findings(out, device, NULL, NULL);
	audit_write_removals(out, device, UINT32_MAX);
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
	fputc('\n', out);
	wrap_print(
		out, "", "%s",
		text_equal(least.text, most.text)
			? line_printf("All %zu devices in turn take %s.", present, least.text).text
			: line_printf("All %zu devices in turn take %s to %s, depending on the "
				      "passphrase.",
				      present, least.text, most.text)
				  .text);
}
