// SPDX-License-Identifier: GPL-2.0-or-later
#include "audit/attack.h"
#include "base/message.h"
#include "base/units.h"
#include "luks/guessing.h"
#include "luks/token.h"
#include "plan/shares.h"
#include "report/advice.h"
#include "report/formats.h"
#include "report/notes.h"
#include "report/plan.h"
#include "report/table.h"

#define PARAGRAPH(out, ...) wrap_print(out, "", __VA_ARGS__)

static void write_title(FILE *out, const struct disk *disk)
{
	const struct volume_boot *boot = &disk->boot;
	const struct openers *openers = &disk->openers;
	struct line title = line_printf("%s", disk_path(disk));

	if (*boot->volume.name.text)
		line_append(&title, " (%s)", boot->volume.name.text);
	if (disk->found.version) {
		line_append(&title, ", LUKS%d, opened by %s",
			    disk->found.version + disk->was_converted,
			    openers_first(openers)->name.text);
		if (openers->by_grub && boot->named && openers->by_linux)
			line_append(&title, " and %s", openers->host.name.text);
		if (boot->named && openers_are_in_doubt(openers))
			line_append(&title, ", and perhaps by GRUB");
	}
	fputc('\n', out);
	wrap_print(out, "", "%s", title.text);
	fputc('\n', out);
}

static const char *whose_key(const struct disk *disk, const struct change *change,
			     const struct audited_keyslot *audited, enum layout layout)
{
	const struct keyslot *keyslot = &audited->keyslot;

	if (change && audited != audit_keyslot(disk_after(disk), change->effect.number))
		return change->own.opened & 1U << keyslot->number ? "spare" : "unknown";
	if (change && change->operation == OPERATION_ADD_KEY)
		return "new";
	if ((change && change->key && layout == BY_KEYSLOT) || keyslot->number == disk->authorising)
		return "yours";
	if (change ? change_is_unattended(change) : audited->key_file)
		return "crypttab";
	if (change && change->key)
		return change->key->given->path ? "file" : "typed";
	if (!keyslot->bound)
		return "unbound";
	if (keyslot->is_marked_random)
		return "random";
	if (opener_keyslot_manager(&disk->boot, &disk->found, keyslot))
		return opener_keyslot_manager(&disk->boot, &disk->found, keyslot);
	if (change && change_is_untried(disk, change))
		return "not tried";
	if (layout == BY_VOLUME && audited->passphrase)
		return "no key";
	return token_manager(&disk->found, keyslot) ?: "other";
}

/* `other` is the same keyslot at the other time, or NULL. What differs is always spelled out. */
static struct line describe(const struct audited_keyslot *audited,
			    const struct audited_keyslot *other)
{
	const struct keyslot *keyslot = &audited->keyslot;
	struct line text = keyslot_describe(&keyslot->kdf);

	if (keyslot->is_marked_random)
		line_append(&text, ", random key");
	if (keyslot->priority != PRIORITY_NORMAL ||
	    (other && other->keyslot.priority != keyslot->priority))
		line_append(&text, ", %s", priority_name(keyslot->priority));
	for (int i = 0; other && i < TOKENS_MAX; i++)
		if (keyslot->tokens & ~other->keyslot.tokens & 1U << i)
			line_append(&text, ", token %d", i);
	return text;
}

/* For the first opener that gets the keyslot's key. */
static struct label wait_text(const struct audited_device *device,
			      const struct audited_keyslot *audited)
{
	if (!audited->typed && device->after_grub)
		audited = audit_in_linux(device, audited->keyslot.number);
	if (!audit_opens(audited))
		return label_printf(audited->tried ? "never" : "not tried");
	if (isnan(audit_wait_ms(audited)))
		return label_printf("not timed");
	return format_time(audit_wait_ms(audited));
}

static struct label rate_text(const struct audited_keyslot *audited)
{
	if (!audited->passphrase)
		return label_printf("-");
	return attack_format_rate(attack_rounded_guesses_per_s(&audited->keyslot.kdf));
}

static void add_both(struct table *table, struct label now, struct label after)
{
	if (text_equal(now.text, after.text) || text_equal(now.text, "not timed"))
		table_add(table, "%s", after.text);
	else
		table_add(table, "%s -> %s", now.text, after.text);
}

/* One keyslot before and after. Any one of the last three may be NULL. */
static void add_row(struct table *table, const struct disk *disk, const struct change *change,
		    const struct audited_keyslot *now, const struct audited_keyslot *after,
		    enum layout layout)
{
	const struct audited_keyslot *first = now ? now : after;
	const struct audited_keyslot *last = after ? after : now;

	table_add_row(table);
	add_both(table, label_printf("%d", first->keyslot.number),
		 label_printf("%d", last->keyslot.number));
	table_add(table, "%s", whose_key(disk, change, last, layout));
	table_add(table, "%s", now ? describe(now, after).text : "-");
	if (!after) {
		table_add(table, "removed");
		return;
	}
	if (change && change->effect.writes)
		table_add(table, "%s", describe(after, now).text);
	else
		table_add(table, "unchanged");
	add_both(table, wait_text(now ? &disk->now : &disk->after, first),
		 wait_text(disk_after(disk), last));
	if (layout == BY_VOLUME)
		add_both(table, rate_text(first), rate_text(last));
}

static void write_table(FILE *out, const struct disk *disk, enum layout layout)
{
	CLEANUP(table_free) struct table table = { 0 };

	table_add_headings(&table, "keyslot|key|now|after|wait");
	if (layout == BY_VOLUME)
		table_add(&table, "guesses/s");
	FOR_EACH_AUDITED (after, disk_after(disk)) {
		const struct change *change = disk_change(disk, AFTER, after->keyslot.number);
		int number = change ? change->old.number : after->keyslot.number;

		add_row(&table, disk, change, audit_keyslot(&disk->now, number), after, layout);
	}
	FOR_EACH_CHANGE (change, disk)
		FOR_EACH_AUDITED (now, &disk->now)
			if (change->effect.removed & 1U << now->keyslot.number &&
			    now->keyslot.number != change->old.number)
				add_row(&table, disk, change, now, NULL, layout);
	table_print(out, &table);
	fputc('\n', out);
}

/* Why a total is missed, or "" if an error says that. */
static struct line why_missed(const struct plan *plan, bool is_over)
{
	struct line why = { "of the keyslots that stay as they are, or of the least cost" };

	FOR_EACH_DISK (disk, plan) {
		struct usual_wait wait = shares_usual_wait(disk, AFTER);

		FOR_EACH_CHANGE (change, disk)
			if (change->refusal.code)
				return (struct line){ "" };
		if (disk->failure.code)
			return (struct line){ "" };
		if (is_over && !wait.changes && wait.own_ms > disk->share_ms && !disk->consent.weak)
			why = line_printf("some keyslots cost more than their share; %s",
					  plan_offer_weaker(plan, "--allow-weak lowers them"));
		if (is_over || !wait.unattended)
			continue;
		if (token_is_of_tpm(&disk->found, &wait.unattended->keyslot))
			why = line_printf(
				"the TPM opens %s, so the boot waits for no passphrase there",
				disk_path(disk));
		else
			why = line_printf("a token or a key file opens %s, so the boot waits for "
					  "no passphrase there",
					  disk_path(disk));
	}
	return why;
}

static void write_boot_wait(FILE *out, const struct plan *plan)
{
	const struct goal *goal = &plan->spec->goal;
	double after_ms = shares_boot_ms(plan, AFTER), total_ms = goal->total_target_ms;
	struct line why = why_missed(plan, after_ms > total_ms);

	if (after_ms > 0)
		PARAGRAPH(out, "The wait at boot: %s before, %s after.",
			  format_time(shares_boot_ms(plan, NOW)).text, format_time(after_ms).text);
	if (total_ms && *why.text && fabs(after_ms - total_ms) > goal->cost.tolerance * total_ms)
		PARAGRAPH(out, "That is not the %s that was asked for, because %s.",
			  format_time(total_ms).text, why.text);
}

static void explain_unknown_rates(const struct audited_device *device, struct line *legend)
{
	FOR_EACH_AUDITED (audited, device) {
		const char *why = attack_why_unknown(&audited->keyslot.kdf);

		if (why && audited->passphrase && !strstr(legend->text, why))
			line_append(legend, " Some are unknown because %s.", why);
	}
}

static void write_totals(FILE *out, const struct plan *plan)
{
	struct line legend = {
		"The rows are in the order tried. The guesses are for one " ATTACK_GPU
		". They are " ATTACK_BASIS "."
	};
	double work_ms = plan->writing_ms;
	bool any_writes = false, any_usable = false;

	FOR_EACH_DISK (disk, plan) {
		any_writes |= disk_writes(disk);
		any_usable |= disk_is_usable(disk);
		explain_unknown_rates(&disk->now, &legend);
		explain_unknown_rates(&disk->after, &legend);
	}
	if (!any_usable)
		return;
	fputc('\n', out);
	wrap_print(out, "", "%s", legend.text);
	write_boot_wait(out, plan);
	if (!any_writes)
		PARAGRAPH(out, "Nothing changes.");
	else if (!isnan(work_ms))
		PARAGRAPH(out, "The work takes about %s.",
			  format_time(1e3 * ceil(fmax(work_ms, 1) / 1e3)).text);
	if (any_writes && !plan->spec->backup_directory)
		PARAGRAPH(out, "No header is backed up; --header-backup-dir does that.");
}

void plan_write_text(FILE *out, const struct plan *plan, enum layout layout)
{
	const struct write_spec *spec = plan->spec;
	/* Where nobody is asked, what remains is said once, with the outcome. */
	bool has_outcome =
		out != stdout && !spec->consent.attended && spec->format->shape == SHAPE_TEXT;

	FOR_EACH_DISK (disk, plan) {
		if (!disk_is_usable(disk) && layout == BY_KEYSLOT)
			continue;
		write_title(out, disk);
		if (disk->absent)
			NOTE(out, "It is absent, and is left for another run.");
		if (disk->failure.code)
			NOTE(out, "It is left as it is, for the error below.");
		if (!disk_is_usable(disk))
			continue;
		write_table(out, disk, layout);
		if (layout == BY_VOLUME && !has_outcome)
			advice_write_remains(out, disk);
		notes_write(out, disk, layout);
		if (layout == BY_VOLUME && !has_outcome)
			advice_write_findings(out, disk);
	}
	if (layout == BY_VOLUME)
		write_totals(out, plan);
}

int plan_show(const struct plan *plan, enum layout layout)
{
	CLEANUP(free_pointer) char *text = NULL;
	size_t length = 0;
	FILE *out = open_memstream(&text, &length);

	if (out)
		plan_write_text(out, plan, layout);
	if (!out || fclose(out) != 0)
		return fail_no_memory();
	message_block(text);
	return 0;
}

static void notice_if_easy(const struct disk *disk, const struct key *key, int number, bool is_new)
{
	const struct audited_keyslot *audited = audit_keyslot(disk_after(disk), number);
	CLEANUP(secret_free) struct secret buffer = { 0 };
	const struct secret *bytes = audited && key ? key_bytes(key, &buffer) : NULL;

	if (bytes && attack_is_easy(audited, guessing_most_bits(bytes)))
		notice("the %spassphrase of keyslot %d of %s is easy to guess: at this cost, "
		       "one " ATTACK_GPU " would find it within a year, perhaps in seconds. %s",
		       is_new ? "new " : "", number, disk_path(disk),
		       is_new ? "Choose several random words instead."
			      : "Change it to several random words, with 'kdfcal change-key'.");
}

void plan_notice_easy_keys(const struct plan *plan)
{
	FOR_EACH_DISK (disk, plan) {
		notice_if_easy(disk, keys_opening(&disk->keys, disk->authorising),
			       disk->authorising, false);
		FOR_EACH_CHANGE (change, disk)
			notice_if_easy(disk, change->key, change->effect.number,
				       change->operation != OPERATION_RETUNE);
	}
}

struct line plan_explain_measured(const struct plan *plan, const struct change *change)
{
	const struct result *result = &change->result;
	double gap_ms = fabs(change->measured_ms - result->predicted_ms);

	if (!plan->timings.source.is_this_one || !result->cell.kdf || result->slowdown.source ||
	    !keyslot_same_cost(&change->cost,
			       (struct keyslot_cost[]){ result_keyslot_cost(result) }) ||
	    !(gap_ms > fmax(result->high_ms - result->predicted_ms, 100)))
		return (struct line){ "" };
	return line_printf(
		"The keyslot opened outside the predicted range; the machine is busy or has "
		"changed speed. A boot is idle, so expect the predicted %s there.",
		format_time(result->predicted_ms).text);
}

static void write_restore(FILE *out, const struct disk *disk)
{
	NOTE(out, "If the system does not boot, this restores the header as it was%s:",
	     disk->was_converted ? ". cryptsetup looks for LUKS1, so expect its warning that the "
				   "device has no header"
				 : "");
	wrap_command(out, 6,
		     line_printf("cryptsetup luksHeaderRestore %s --header-backup-file %s",
				 advice_lasting_name(disk).text,
				 text_pasteable_word(disk->backup.text).text)
			     .text);
}

static void write_disk_outcome(FILE *out, const struct disk *disk)
{
	write_title(out, disk);
	if (disk->failure.code != -EINTR)
		advice_write_remains(out, disk);
	if (disk->was_restored)
		NOTE(out, "The header was restored from %s.", disk->backup.text);
	if (disk->was_converted)
		NOTE(out, "It was converted to LUKS2.");
	FOR_EACH_CHANGE (change, disk) {
		const struct audited_keyslot *after =
			audit_keyslot(&disk->after, change->effect.number);

		if (!change->was_written || !after)
			continue;
		NOTE(out, "Keyslot %d is now %s. A test unlock took %s in Linux. %s",
		     change->effect.number,
		     describe(after, audit_keyslot(&disk->now, change->old.number)).text,
		     format_time(change->measured_ms).text,
		     plan_explain_measured(disk->plan, change).text);
	}
	if (disk->failure.code)
		NOTE(out, "Its upgrade is unfinished%s.",
		     disk->failure.code == -EINTR ? "" : ", for the error below");
	else if (disk->absent)
		NOTE(out, "It is absent, and is left for another run.");
	else if (!disk_writes(disk))
		NOTE(out, "Nothing changed.");
	if (disk->has_backup)
		write_restore(out, disk);
	if (!disk->failure.code)
		advice_write_findings(out, disk);
}

static bool has_strengthened(const struct disk *disk)
{
	FOR_EACH_CHANGE (change, disk)
		if (change->was_written && !change->as_random &&
		    audit_findings_about(&disk->now, change->old.number) & WEAK_FINDINGS)
			return true;
	return false;
}

void plan_write_outcome(FILE *out, const struct plan *plan)
{
	bool any_backup = false, any_strengthened = false;

	FOR_EACH_DISK (disk, plan) {
		write_disk_outcome(out, disk);
		any_backup |= disk->has_backup;
		any_strengthened |= has_strengthened(disk);
	}
	fputc('\n', out);
	write_boot_wait(out, plan);
	if (any_backup)
		PARAGRAPH(out,
			  "The backups in %s still hold the weak keyslots. Destroy them after a "
			  "good boot.",
			  plan->spec->backup_directory);
	if (any_strengthened)
		PARAGRAPH(out,
			  "Old backups, and flash storage, may keep a weak keyslot. Only a new "
			  "volume key ends that: 'cryptsetup reencrypt'.");
}
