// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/notes.h"

#include "audit/judge.h"
#include "base/units.h"
#include "luks/token.h"
#include "plan/order.h"
#include "plan/typing.h"
#include "plan/ways.h"

/* A change that writes, and its keyslot afterwards as its opener meets it. */
struct subject {
	FILE *out;
	const struct goal *goal;
	const struct disk *disk;
	const struct change *change;
	const struct audited_device *after;
	const struct audited_keyslot *own;
	int number;
};

#define TELL(...) NOTE(s->out, __VA_ARGS__)

static void note_journal(const struct subject *s)
{
	const struct own_keyslots *own = &s->change->own;

	if (own->resumed)
		TELL("This finishes the interrupted write in %s.",
		     journal_place(&s->disk->found, s->disk->journal.token).text);
	if (own->doubts_ignore)
		TELL("Its journal would give keyslot %d the priority 'ignore', which is not "
		     "followed.",
		     s->number);
	for (int number = 0; number < KEYSLOTS_MAX; number++) {
		if (s->change->effect.removed & ~own->opened & 1U << number)
			TELL("The passphrase does not open keyslot %d. The journal says that it is "
			     "left over from that write, so it is removed.",
			     number);
		if (own->doubtful & 1U << number)
			TELL("The interrupted write may have left keyslot %d, but %s, so it stays. "
			     "It may be the boot's own key. If nothing needs it, use 'kdfcal "
			     "remove-key'.",
			     number,
			     own->doubtful_opens ? "that is not as asked now"
						 : "this passphrase does not open it");
	}
	if (s->number != own->number)
		TELL("Another key has taken keyslot %d, so this one gets keyslot %d.", own->number,
		     s->number);
}

static void note_boot(const struct subject *s)
{
	const struct volume_boot *boot = &s->disk->boot;
	const struct keyslot *own = &s->own->keyslot;
	uint64_t kdump_kib = boot->kernel.crashkernel_kib;
	int pinned = s->disk->openers.host.only_keyslot;

	if (pinned >= 0 && pinned != s->number &&
	    (!s->after->by_grub || !*boot->volume.key.path.text))
		TELL("Keyslot %d is written, but Linux tries only keyslot %d at boot, and so not "
		     "this one (%s).",
		     s->number, pinned, boot->volume.origin.text);
	if (pinned == s->number && s->change->effect.spare >= 0)
		TELL("%s has Linux try only keyslot %d. If the machine crashes in the moment when "
		     "that is exchanged, finish from rescue media.",
		     boot->volume.origin.text, pinned);
	if (!s->own->tried && own->priority == PRIORITY_IGNORE)
		TELL("With the priority 'ignore', the keyslot opens only with --key-slot %d. A "
		     "usual unlock, such as the one at boot, passes it over.",
		     s->number);
	if (timings_kdump_fails(boot, own))
		TELL("kdump has %s in all, and so cannot open keyslot %d after a crash.",
		     format_size(kdump_kib).text, s->number);
}

static void note_key(const struct subject *s)
{
	const struct change *change = s->change;
	const struct keyslot *old = change_replaced(change);

	if (change->opener->follows_grub ||
	    (s->after->by_grub && change->key->form != KEY_NO_TEXT &&
	     !opener_prompt_takes(change->opener, change->key)))
		TELL("The key of keyslot %d cannot be typed at GRUB's prompt, which takes up to "
		     "254 printable ASCII characters, so the keyslot is for Linux alone.",
		     s->number);
	if (change->opener->follows_grub && s->disk->boot.grub_build.has_argon2)
		TELL("GRUB still spends time on it when a passphrase is mistyped.");
	if (old && change->effect.derives && !opener_has_hash(change->opener, old->kdf.hash.text))
		TELL("%s lacks the hash %s of keyslot %d, so the keyslot gets another.",
		     change->opener->name.text, old->kdf.hash.text, old->number);
	if (change->as_random)
		TELL("Keyslot %d gets the least cost, on your word that its key is random.",
		     s->number);
	if (change->operation != OPERATION_RETUNE && !change->key->length)
		TELL("The volume becomes weaker: the new passphrase is empty, so anybody can open "
		     "it.");
	if (change->operation != OPERATION_RETUNE && keys_exposure(&s->disk->keys, change->key))
		TELL("The volume becomes weaker: the new key lies in the clear, in %s, so anybody "
		     "who has the disk can open it.",
		     keys_exposure(&s->disk->keys, change->key));
	if (change->operation != OPERATION_CHANGE_KEY)
		return;
	TELL("Keyslot %d gets the new passphrase.", s->number);
	if (change->ended && s->own->keyslot.tokens)
		TELL("It keeps its %s token, but the key that this token supplies no longer fits. "
		     "Give the token's source the new one too.",
		     token_manager(&s->after->header, &s->own->keyslot));
}

/* note_key() tells of a key that GRUB's prompt cannot take. */
static void note_typing(const struct subject *s)
{
	const struct change *change = s->change;
	const struct opener *opener = NULL;
	enum typing typing;

	if (change->operation == OPERATION_RETUNE)
		return;
	typing = typing_judge(s->disk, change->key, &opener);
	if (typing == TYPING_IMPOSSIBLE ? opener->kind == OPENER_HOST
					: typing && !typing_is_discussed(s->disk->spec))
		TELL("%s", typing_describe(s->disk, change->key).text);
}

/* The spelling of a passphrase that the plan ends, if one opens this keyslot; or NULL. */
static const struct spelling *old_spelling(const struct subject *s, int number)
{
	const struct given_key *old = s->disk->plan->old_key;

	if (!old || s->change->key->given == old || s->change->key->opens & 1U << number)
		return NULL;
	return key_spelling_opening(keys_row_of(&s->disk->keys, old), number);
}

static void note_old_spellings(const struct subject *s)
{
	FOR_EACH_KEYSLOT (keyslot, &s->after->header) {
		const struct spelling *spelling = old_spelling(s, keyslot->number);

		if (!spelling || keyslot->number == s->number)
			continue;
		TELL("Warning: keyslot %d holds what the old passphrase's keystrokes give under "
		     "%s, and still opens with that. Remove it after a good boot:",
		     keyslot->number, layout_describe(spelling->to).text);
		wrap_command(s->out, 6,
			     judge_command_to_remove(s->goal, s->after, keyslot->number).text);
	}
}

/* A report on picked keyslots has said this in its notices already. */
static void note_cost(const struct subject *s)
{
	const struct change *change = s->change;
	const struct result *result = &change->result;

	if (change->as_random || keyslot_same_cost(&change->cost, &change->old.kdf))
		return;
	if (change->cost.family == KDF_PBKDF2 && request_is_for_argon2(&s->goal->cost))
		TELL("Keyslot %d has to stay PBKDF2, so the options for Argon2 do not apply.",
		     s->number);
	if (change_is_unattended(change))
		TELL("Keyslot %d is opened unattended, %s.", s->number,
		     change->is_by_policy ? "and the policy applies to it too"
					  : "so it gets no more time than it has");
	else if (result->adjusted_memory)
		TELL("Keyslot %d gets less memory: %s.", s->number, result->reason.text);
	if (result->adjusted_time)
		TELL("Keyslot %d takes longer than the target, at the %s.", s->number,
		     result->cost.t_cost > result->least.t_cost ? "published minimum"
								: "least cost");
}

static void note_strength(const struct subject *s)
{
	const struct keyslot_cost *cost = &s->own->keyslot.kdf;
	size_t others = 0, stronger = 0, weaker = 0;
	struct line numbers = { "" }, last = { "" };

	FOR_EACH_AUDITED (other, s->after) {
		if (other == s->own || !other->passphrase)
			continue;
		others++;
		stronger += keyslot_weaker(cost, &other->keyslot.kdf) != NULL;
		if (!keyslot_weaker(&other->keyslot.kdf, cost))
			continue;
		weaker++;
		line_add_item(&numbers, label_printf("%d", other->keyslot.number).text);
		last = keyslot_describe(&other->keyslot.kdf);
	}
	if (s->change->operation == OPERATION_ADD_KEY && others && stronger == others)
		TELL("The volume becomes weaker: the new keyslot costs less than every other one.");
	else if (weaker > 1)
		TELL("A volume is only as strong as its weakest keyslot, and keyslots %s are "
		     "weaker.",
		     numbers.text);
	else if (weaker)
		TELL("A volume is only as strong as its weakest keyslot, and keyslot %s (%s) is "
		     "weaker.",
		     numbers.text, last.text);
}

/* An upgrade has all this in its table and in its closing audit. */
static void note_alone(const struct subject *s)
{
	const struct change *change = s->change;
	bool any_opens = false;

	FOR_EACH_AUDITED (audited, s->after)
		any_opens |= audit_opens(audited);
	if (!any_opens)
		TELL("No keyslot will open the volume at boot.");
	if (s->own->blocker >= 0)
		TELL("The search ends at keyslot %d, before this one.", s->own->blocker);
	else if (s->own->ahead_ms > 0)
		TELL("Of keyslot %d's wait, %s goes to the keyslots that are tried first.",
		     s->number, format_time(s->own->ahead_ms).text);
	if (change->effect.derives && !change->as_random)
		note_strength(s);
}

/* GRUB knows no priority, so only another rewrite puts a keyslot back behind this one. */
static void note_order(const struct subject *s)
{
	uint32_t overtakers = change_overtakers(s->disk, s->change, &s->after->header);

	FOR_EACH_AUDITED (other, s->after) {
		int number = other->keyslot.number;
		struct line command;

		if (!s->after->by_grub || !(overtakers & 1U << number) || old_spelling(s, number) ||
		    audit_rough_ms(other) <= s->goal->cost.tolerance * audit_rough_ms(s->own))
			continue;
		command = judge_command_to_go_last(s->goal, s->after, number);
		if (!*command.text)
			continue;
		TELL("GRUB will try keyslot %d before keyslot %d. To restore the order, rewrite "
		     "keyslot %d afterwards, with its own key:",
		     number, s->number, number);
		wrap_command(s->out, 6, command.text);
	}
}

static void note_change(const struct subject *s, enum grouping grouping)
{
	note_journal(s);
	note_boot(s);
	note_key(s);
	note_typing(s);
	note_old_spellings(s);
	note_order(s);
	if (grouping == BY_VOLUME)
		note_cost(s);
	else
		note_alone(s);
}

static void note_removal(FILE *out, const struct disk *disk)
{
	int number = disk->consent.keyslot;
	const struct keyslot *keyslot = header_keyslot(&disk->found, number);
	const struct key *given = keys_row_of(&disk->keys, disk->plan->given);

	if (!keyslot) {
		NOTE(out, "Keyslot %d is gone already, and the header only has to be tidied.",
		     number);
		return;
	}
	if (!keyslot->bound)
		NOTE(out, "Its key is not the volume's, and another program may need it.");
	else if (given->given->path || !given->is_one_line)
		NOTE(out, "Only a key file was tried. Make sure that somebody knows one of the "
			  "remaining passphrases.");
	if (key_spelling_opening(given, number))
		NOTE(out, "Keyslot %d holds what your passphrase's keystrokes give under %s.",
		     number, layout_describe(key_spelling_opening(given, number)->to).text);
	if (keyslot->bound && *typing_describe(disk, given).text)
		NOTE(out, "%s", typing_describe(disk, given).text);
	FOR_EACH_KEYSLOT (left, &disk->after.header)
		if (audit_findings_about(&disk->after, left->number) & WEAK_FINDINGS)
			NOTE(out, "Keyslot %d stays, and is weak. 'kdfcal audit' has its fix.",
			     left->number);
}

static void note_dropped_journal(FILE *out, const struct disk *disk)
{
	const struct journal *journal = &disk->journal;

	NOTE(out, "The journal in %s is about other keyslots, so it is removed and not followed.",
	     journal_place(&disk->found, journal->token).text);
	if (journal->is_retune && header_keyslot(&disk->found, journal->spare.number))
		NOTE(out,
		     "It names keyslot %d as its spare. If that opens with a key that has another "
		     "keyslot, remove it with 'kdfcal remove-key'.",
		     journal->spare.number);
}

static void note_header(FILE *out, const struct disk *disk)
{
	bool resumes = false, has_random = false;

	FOR_EACH_CHANGE (change, disk) {
		resumes |= change->own.resumed;
		has_random |= change->as_random;
	}
	if (has_random && disk_start(disk)->version == 1)
		NOTE(out,
		     "LUKS1 cannot mark a key as random, so audits will call its keyslot weak.");
	if (!disk_writes(disk))
		return;
	if (*disk->restore_from.text)
		NOTE(out,
		     "An interrupted conversion has left the header broken. It is first restored "
		     "from %s.",
		     disk->restore_from.text);
	else if (*disk->backup.text && access(disk->backup.text, F_OK) == 0)
		NOTE(out, "%s exists and has the volume's keys, so no new backup is made.",
		     disk->backup.text);
	else if (*disk->backup.text)
		NOTE(out, "The header is first saved in %s%s.", disk->backup.text,
		     disk_removes(disk) || disk->plan->old_key
			     ? ", which the old key will still open"
			     : "");
	if (openers_may_copy_header(&disk->openers))
		NOTE(out, "If the initramfs has a copy of this header, rebuild it afterwards. "
			  "Until then, the boot uses the keyslots as they are now.");
	if (disk->boot.volume.by_heads)
		NOTE(out, "Heads has sealed a hash of this header. At the next boot it will warn "
			  "that the disk may be compromised, and will not use its TPM key. To "
			  "reseal, make your entry the default again under Options, Boot Options, "
			  "Show OS boot menu. That takes the disk's passphrase.");
	if (disk->holds_backup_directory)
		NOTE(out, "The backup lies on this very volume, and so is of no use if the header "
			  "breaks.");
	if (disk->found.damaged_copy)
		NOTE(out, "One of the header's two copies is damaged or out of date. The write "
			  "restores it from the other.");
	if (disk_converts(disk))
		NOTE(out, "It is converted to LUKS2, which needs cryptsetup 2.0 or later. If that "
			  "is interrupted, no key opens it until the same command has run again.");
	if (disk->journal.token >= 0 && !resumes && !disk_removes(disk))
		note_dropped_journal(out, disk);
}

static void note_openers(FILE *out, const struct disk *disk)
{
	const struct change *slowed = order_find_slowed(disk);
	struct line facts[BOOT_FACTS_MAX];
	size_t count = boot_facts(&disk->boot, FACTS_UNUSUAL, facts);

	for (size_t i = 0;
	     i < count && (boot_knows_grub(&disk->boot) || !disk->openers.claim.source); i++)
		NOTE(out, "%s", facts[i].text);
	if (disk->consent.opener.source && !disk->openers.claim.source)
		NOTE(out, "--unlocker host does not apply to it, since GRUB is known to open it.");
	if (slowed)
		NOTE(out,
		     "Linux waits %s longer for keyslot %d, behind the others. key-slot=%d in the "
		     "crypttab ends that.",
		     format_time(order_added_ms(disk, slowed)).text, slowed->old.number,
		     slowed->old.number);
}

/* Somebody who has just answered the question about GRUB has been told this. */
static void note_no_grub(FILE *out, const struct disk *disk)
{
	bool leaves_pbkdf2 = false;

	FOR_EACH_CHANGE (change, disk)
		leaves_pbkdf2 |= change->effect.writes && change->effect.leaves_pbkdf2 &&
				 change->key->form != KEY_NO_TEXT;
	if (leaves_pbkdf2 && openers_assume_no_grub(&disk->openers) &&
	    !disk->boot.grub_build.has_argon2 && disk->openers.claim.source != CLAIM_BY_ANSWER)
		NOTE(out,
		     "This assumes that GRUB, which lacks Argon2 before 2.14, does not open it.");
}

/* A doubt names its cause, so a boot that is not understood needs no second note. */
static void note_doubts(FILE *out, const struct disk *disk)
{
	bool has_doubt = false;

	FOR_EACH_CHANGE (change, disk) {
		struct line doubt =
			ways_doubt(disk, change, &disk->found, &disk_after(disk)->header);

		if (!*doubt.text)
			continue;
		NOTE(out,
		     "Warning: the boot may need keyslot %d as it is: %s. Go on only if you are "
		     "sure that the machine boots without that key.",
		     change->ended ? change->old.number : disk->consent.keyslot, doubt.text);
		has_doubt = true;
	}
	if (!has_doubt && *disk->boot.not_understood.text)
		NOTE(out, "%s", boot_describe_unknown(&disk->boot).text);
}

void notes_write(FILE *out, const struct disk *disk, enum grouping grouping)
{
	const struct goal *goal = &disk->spec->goal;

	if (grouping == BY_VOLUME)
		note_openers(out, disk);
	note_header(out, disk);
	FOR_EACH_CHANGE (change, disk) {
		const struct audited_device *after =
			audit_stage(disk_after(disk), change->opener->kind);
		int number = change->effect.number;
		const struct subject subject = { out,    goal,  disk,
						 change, after, audit_keyslot(after, number),
						 number };

		if (change->operation == OPERATION_REMOVE_KEY)
			note_removal(out, disk);
		else if (change->effect.writes)
			note_change(&subject, grouping);
	}
	note_no_grub(out, disk);
	note_doubts(out, disk);
}
