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

#define NOT_GIVEN "not given"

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
	wrap_print(out, "", "%s", title.text);
	fputc('\n', out);
}

static const char *whose_key(const struct disk *disk, const struct change *change,
			     const struct audited_keyslot *audited, enum grouping grouping)
{
	const struct keyslot *keyslot = &audited->keyslot;

	if (change && audited != audit_keyslot(disk_after(disk), change->effect.number))
		return change->own.opened & 1U << keyslot->number ? "spare" : NOT_GIVEN;
	if (change && change->operation == OPERATION_ADD_KEY)
		return "new";
	if ((change && change->key && grouping == BY_KEYSLOT) ||
	    keyslot->number == disk->authorising)
		return "yours";
	if (change ? change_is_unattended(change) : audited->key_file)
		return "crypttab";
	if (change && change->key)
		return change->key->given->path ? "file" : "typed";
	FOR_EACH_KEY (key, &disk->keys)
		if (key_spelling_opening(key, keyslot->number))
			return "respelled";
	if (!keyslot->bound)
		return "unbound";
	if (keyslot->is_marked_random)
		return "random";
	if (opener_keyslot_manager(&disk->boot, &disk->found, keyslot))
		return opener_keyslot_manager(&disk->boot, &disk->found, keyslot);
	if (change && change_is_untried(disk, change))
		return "not tried";
	if (grouping == BY_VOLUME && audited->passphrase)
		return NOT_GIVEN;
	return token_manager(&disk->found, keyslot) ?: NOT_GIVEN;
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

/* The rest of a row. A wait that has changed is shown with the one before it. */
static void add_state(struct table *table, const char *state, struct line cost,
		      struct label old_wait, struct label wait)
{
	table_add(table, "%s", state);
	table_add(table, "%s", cost.text);
	if (text_equal(old_wait.text, wait.text) || text_equal(old_wait.text, "not timed"))
		table_add(table, "%s", wait.text);
	else
		table_add(table, "%s -> %s", old_wait.text, wait.text);
}

/* One keyslot before and after. Any one of `change`, `now` and `after` may be NULL. */
static void add_keyslot(struct table *table, const struct disk *disk, const struct change *change,
			const struct audited_keyslot *now, const struct audited_keyslot *after,
			enum grouping grouping)
{
	const struct audited_keyslot *first = now ? now : after;
	struct label old_wait = wait_text(now ? &disk->now : &disk->after, first), wait = { "" };
	bool moves = now && after && now->keyslot.number != after->keyslot.number;

	if (after)
		wait = wait_text(disk_after(disk), after);
	table_add_row(table);
	table_add(table, "%d", first->keyslot.number);
	table_add(table, "%s", whose_key(disk, change, after ? after : now, grouping));
	if (!now || !after) {
		add_state(table, now ? "goes" : "added", describe(first, NULL), wait, wait);
	} else if (!moves && text_equal(describe(now, after).text, describe(after, now).text)) {
		add_state(table, change && change->effect.derives ? "changes" : "stays",
			  describe(now, NULL), old_wait, wait);
	} else {
		add_state(table, "now", describe(now, after), old_wait, old_wait);
		table_add_row(table);
		table_add(table, "%s", moves ? label_printf("%d", after->keyslot.number).text : "");
		table_add(table, "%s", "");
		add_state(table, "after", describe(after, now), wait, wait);
	}
}

static void write_table(FILE *out, const struct disk *disk, enum grouping grouping)
{
	CLEANUP(table_free) struct table table = { 0 };

	table_add_headings(&table, "keyslot|key||cost|wait");
	FOR_EACH_AUDITED (after, disk_after(disk)) {
		const struct change *change = disk_change(disk, AFTER, after->keyslot.number);
		int number = change ? change->old.number : after->keyslot.number;

		add_keyslot(&table, disk, change, audit_keyslot(&disk->now, number), after,
			    grouping);
	}
	FOR_EACH_CHANGE (change, disk)
		FOR_EACH_AUDITED (now, &disk->now)
			if (change->effect.removed & 1U << now->keyslot.number &&
			    now->keyslot.number != change->old.number)
				add_keyslot(&table, disk, change, now, NULL, grouping);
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

/* Otherwise the boot's wait is one that a table shows already. */
static bool boot_adds_waits(const struct plan *plan)
{
	size_t count = 0;

	FOR_EACH_DISK (disk, plan)
		if (shares_count_disk(disk))
			count += disk_after(disk)->after_grub ? 2 : 1;
	return count > 1;
}

static void write_boot_wait(FILE *out, const struct plan *plan)
{
	const struct goal *goal = &plan->spec->goal;
	double after_ms = shares_boot_ms(plan, AFTER), total_ms = goal->total_target_ms;
	struct line why = why_missed(plan, after_ms > total_ms);
	struct label now = format_time(shares_boot_ms(plan, NOW)), after = format_time(after_ms);

	if (after_ms > 0 && (total_ms || boot_adds_waits(plan))) {
		if (text_equal(now.text, after.text) || isnan(shares_boot_ms(plan, NOW)))
			PARAGRAPH(out, "The wait at boot: %s.", after.text);
		else
			PARAGRAPH(out, "The wait at boot: %s before, %s after.", now.text,
				  after.text);
	}
	if (total_ms && *why.text && fabs(after_ms - total_ms) > goal->cost.tolerance * total_ms)
		PARAGRAPH(out, "That is not the %s that was asked for, because %s.",
			  format_time(total_ms).text, why.text);
}

static void write_totals(FILE *out, const struct plan *plan)
{
	struct line work = { "" };
	bool any_usable = false, asks_for_backup = false;

	FOR_EACH_DISK (disk, plan) {
		any_usable |= disk_is_usable(disk);
		asks_for_backup |= disk->obstacle == OBSTACLE_NO_BACKUP;
	}
	if (!any_usable)
		return;
	fputc('\n', out);
	write_boot_wait(out, plan);
	if (!plan_write_count(plan)) {
		PARAGRAPH(out, "Nothing changes.");
		return;
	}
	if (!isnan(plan->writing_ms))
		work = line_printf("Writing takes about %s.",
				   format_time(1e3 * ceil(fmax(plan->writing_ms, 1) / 1e3)).text);
	if (!plan->spec->backup_directory && !asks_for_backup)
		work = text_join(work.text, " ", "For a backup first, add --header-backup-dir.");
	if (*work.text)
		PARAGRAPH(out, "%s", work.text);
}

static void write_disk(FILE *out, const struct disk *disk, enum grouping grouping, bool has_outcome)
{
	write_title(out, disk);
	if (disk->absent)
		NOTE(out, "It is absent, and is left for another run.");
	if (disk->failure.code)
		NOTE(out, "It is left as it is, for the error below.");
	if (!disk_is_usable(disk))
		return;
	write_table(out, disk, grouping);
	plan_write_strength(out, disk, grouping);
	if (grouping == BY_VOLUME && !has_outcome)
		advice_write_remains(out, disk);
	notes_write(out, disk, grouping);
	if (grouping == BY_VOLUME && !has_outcome)
		advice_write_findings(out, disk);
}

static void write_plan(FILE *out, const struct plan *plan, enum grouping grouping, bool has_outcome)
{
	bool follows_text = plan->spec->consent.attended;

	FOR_EACH_DISK (disk, plan) {
		if (!disk_is_usable(disk) && grouping == BY_KEYSLOT)
			continue;
		if (follows_text)
			fputc('\n', out);
		write_disk(out, disk, grouping, has_outcome);
		follows_text = true;
	}
	if (grouping == BY_VOLUME)
		write_totals(out, plan);
}

int plan_show(const struct plan *plan, enum grouping grouping)
{
	CLEANUP(free_pointer) char *text = NULL;
	bool is_for_people = format_is_for_people(plan->spec->format);
	size_t count = plan_write_count(plan), length = 0;
	FILE *out;

	if (!count && (grouping == BY_KEYSLOT || !is_for_people))
		return 0;
	if (is_for_people && (!count || plan->spec->dry_run)) {
		write_plan(stdout, plan, grouping, false);
		output_push();
		return 0;
	}
	out = open_memstream(&text, &length);
	/* What remains is said once: to whoever has to decide, or else with the outcome. */
	if (out)
		write_plan(out, plan, grouping, is_for_people && !plan->spec->consent.attended);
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
