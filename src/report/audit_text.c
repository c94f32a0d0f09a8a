// SPDX-License-Identifier: GPL-2.0-or-later
#include "audit/prompts.h"
#include "audit/waits.h"
#include "base/units.h"
#include "base/wrap.h"
#include "report/audit.h"
#include "report/strength.h"
#include "report/table.h"

/* A run here is Linux's, so under GRUB it has its own prediction beside it. */
static struct line measured_text(const struct audited_device *device,
				 const struct audited_keyslot *audited)
{
	const struct audited_keyslot *in_linux = audit_in_linux(device, audited->keyslot.number);
	struct line text = line_printf("%s", format_time(audited->measured_ms).text);

	if (isnan(audited->measured_ms))
		return line_printf("not run");
	if (device->by_grub)
		line_append(&text, " in Linux");
	if (device->by_grub && in_linux && !isnan(in_linux->own.ms))
		line_append(&text, ", %s predicted", format_time(in_linux->own.ms).text);
	return text;
}

static struct line cost_text(const struct keyslot *keyslot)
{
	struct line text = keyslot_describe(&keyslot->kdf);

	if (!keyslot->bound)
		line_append(&text, ", unbound");
	else if (keyslot->priority != PRIORITY_NORMAL)
		line_append(&text, ", %s", priority_name(keyslot->priority));
	return text;
}

/* A column appears only if it tells something. */
static void write_table(FILE *out, const struct audited_device *device)
{
	CLEANUP(table_free) struct table table = { 0 };
	bool any_timed = false, any_behind = false;

	FOR_EACH_AUDITED (audited, device) {
		any_timed |= !isnan(audited->own.ms);
		any_behind |= audited->ahead_ms > 0;
	}
	table_add_headings(&table, device->keyslot_count ? "keyslot|cost" : "no keyslots");
	if (any_timed)
		table_add(&table, device->is_verified ? "predicted" : "takes");
	if (device->is_verified && device->keyslot_count)
		table_add(&table, "measured");
	if (any_behind)
		table_add(&table, "with earlier ones");
	FOR_EACH_AUDITED (audited, device) {
		table_add_row(&table);
		table_add(&table, "%d", audited->keyslot.number);
		table_add(&table, "%s", cost_text(&audited->keyslot).text);
		if (any_timed)
			table_add(&table, "%s%s", audited->own.scaled ? "~" : "",
				  format_time(audited->own.ms).text);
		if (device->is_verified)
			table_add(&table, "%s", measured_text(device, audited).text);
		if (any_behind)
			table_add(&table, "%s", format_time(audit_wait_ms(audited)).text);
	}
	table_print(out, &table);
}

#define SAY(...) wrap_print(out, "  - ", __VA_ARGS__)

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
		wrap_print(out, "  ", "%s (%s): %s", finding_id(finding->kind),
			   finding_severity(finding->kind), finding->message.text);
		fix = finding->fix.text;
	}
	if (*fix)
		wrap_command(out, 4, fix);
}

/* If every passphrase keyslot is among them, one is the reader's own, and nothing tells which. */
void audit_write_removals(FILE *out, const struct audited_device *device, uint32_t keyslots)
{
	const char *commands[KEYSLOTS_MAX] = { 0 };
	bool any_offered = false, any_stays = false;

	FOR_EACH (finding, device->findings, device->finding_count)
		if (*finding->removal.text && keyslots & 1U << finding->keyslot)
			commands[finding->keyslot] = finding->removal.text;
	FOR_EACH_AUDITED (audited, device) {
		any_offered |= commands[audited->keyslot.number] != NULL;
		any_stays |= !commands[audited->keyslot.number] && audited->passphrase &&
			     !audited->key_file;
	}
	if (!any_offered)
		return;
	fputc('\n', out);
	if (!any_stays) {
		SAY("If nobody has its key, remove a keyslot instead, with 'kdfcal remove-key'.");
		return;
	}
	SAY("If nobody has its key, remove a weak keyslot instead:");
	for (int number = 0; number < KEYSLOTS_MAX; number++)
		if (commands[number])
			wrap_command(out, 6, commands[number]);
}

/* Findings and failures speak for themselves, further down. */
static const char *verdict(const struct audited_device *device)
{
	FOR_EACH_AUDITED (audited, device)
		if (device->is_verified && audited->keyslot.bound && isnan(audited->measured_ms))
			return "not all verified; ";
	return device->finding_count || *device->error.text ? "" : "no findings; ";
}

static void write_title(FILE *out, const struct audited_device *device)
{
	const struct named_volume *volume = &device->boot->volume;
	struct line title = line_printf("%s", device->path);

	if (*volume->name.text)
		line_append(&title, " (%s)", volume->name.text);
	if (device->absent)
		line_append(&title, ": absent; %s (%s)",
			    volume->by_linux ? "the boot can do without it"
					     : "only GRUB's files name it",
			    volume->origin.text);
	else
		line_append(&title, ": %sLUKS%d, %s", verdict(device), device->header.version,
			    device->header.uuid.text);
	wrap_print(out, "", "%s", title.text);
}

static void write_facts(FILE *out, const struct audited_device *device)
{
	struct line facts[BOOT_FACTS_MAX];
	size_t count = boot_facts(device->boot, FACTS_ALL, facts);

	for (size_t i = 0; i < count; i++)
		SAY("%s", facts[i].text);
	if (*prompts_describe(&device->openers).text)
		SAY("%s", prompts_describe(&device->openers).text);
	if (device->by_grub)
		SAY("The table has GRUB's order and times, and none for a keyslot that GRUB "
		    "passes over.");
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

	if (isnan(waits_boot_ms(device)) || (device->keyslot_count == 1 && !device->after_grub))
		return;
	append_stage(&text, device, device->by_grub ? " in GRUB" : "");
	if (device->after_grub && !device->boot->volume.noauto) {
		line_append(&text, ", then");
		append_stage(&text, device->after_grub, " in Linux");
	}
	line_append(&text, ".");
	SAY("%s", text.text);
}

static void write_device(FILE *out, const struct audited_device *device)
{
	double wrong_ms = waits_wrong_passphrase_ms(device);

	fputc('\n', out);
	write_table(out, device);
	fputc('\n', out);
	strength_write_volume(out, NULL, device);
	write_facts(out, device);
	write_keyslot_notes(out, device);
	write_boot_wait(out, device);
	if (!isnan(wrong_ms) && device->keyslot_count > 1)
		SAY("A mistyped passphrase costs %s.", format_time(wrong_ms).text);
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
