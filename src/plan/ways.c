// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/ways.h"

#include "audit/prompts.h"
#include "luks/token.h"
#include "plan/resume.h"
#include "system/survey.h"

static int check_tokens_of_removal(const struct disk *disk, const struct keyslot *keyslot)
{
	const struct header *header = &disk->found;
	const char *manager = opener_keyslot_manager(&disk->boot, header, keyslot);
	const char *type = token_manager(header, keyslot);
	struct line path = text_pasteable_word(disk->boot.location.header_path.text);
	int number = keyslot->number;

	if (token_of_systemd(header, keyslot))
		return fail(-ENODEV,
			    "keyslot %d belongs to a %s token. Remove both with: "
			    "systemd-cryptenroll --wipe-slot=%d %s",
			    number, token_of_systemd(header, keyslot), number, path.text);
	if (token_is_of_clevis(header, keyslot))
		return fail(
			-ENODEV,
			"keyslot %d belongs to clevis. Remove it with: clevis luks unbind -d %s "
			"-s %d",
			number, path.text, number);
	if (manager)
		return fail(-ENODEV, "keyslot %d belongs to %s. Remove it with that program.",
			    number, manager);
	if (type)
		return fail(
			-ENODEV,
			"keyslot %d belongs to a %s token. Remove it with the tool that made the "
			"token. If nothing uses that token, first run: cryptsetup token remove "
			"--token-id %d %s",
			number, type, __builtin_ctz(keyslot->tokens), path.text);
	return 0;
}

/* The keyslot keeps its tokens, so only one that holds the old key is in the way. */
static int check_tokens_of_key(const struct disk *disk, const struct keyslot *keyslot,
			       const struct key *key)
{
	const char *manager = opener_keyslot_manager(&disk->boot, &disk->found, keyslot);

	if (token_holds_key(&disk->found, keyslot))
		return fail(-ENODEV,
			    "keyslot %d belongs to a %s token, which would not know the new key. "
			    "Change it with the tool that made the token.",
			    keyslot->number, token_manager(&disk->found, keyslot));
	if (manager && !key->why_not_random)
		return fail(-ENODEV,
			    "keyslot %d belongs to %s, which would not know the new key. Change it "
			    "with that program.",
			    keyslot->number, manager);
	return 0;
}

static int check_number_can_go(const struct disk *disk, int number)
{
	int r = resume_check(disk, OPERATION_REMOVE_KEY);

	if (r < 0)
		return r;
	if (!(disk->keys.bound & ~(1U << number)))
		return fail(-ENODEV,
			    "no keyslot would be left that opens %s, and its data would be lost. "
			    "Add another with 'kdfcal add-key' first.",
			    disk_path(disk));
	if (disk->boot.volume.pinned & 1U << number)
		return fail(-ECANCELED,
			    "%s says key-slot=%d, so the boot tries no other. Change that, rebuild "
			    "the initramfs, and remove the keyslot after a good boot.",
			    boot_pin_origin(&disk->boot, number).text, number);
	return 0;
}

int ways_check_keyslot(const struct disk *disk, const struct keyslot *keyslot,
		       const struct key *key)
{
	int r = key ? check_tokens_of_key(disk, keyslot, key)
		    : check_number_can_go(disk, keyslot->number);

	if (r < 0)
		return r;
	FOR_EACH_KEY (of_boot, &disk->keys)
		if (of_boot->file && of_boot->opens & 1U << keyslot->number)
			return fail(
				-ECANCELED,
				"the boot opens keyslot %d with %s%s%s. Give the boot another key "
				"with 'kdfcal add-key', or stop it from using this one. Rebuild "
				"any image that has it, and use 'kdfcal remove-key' after a good "
				"boot.",
				keyslot->number, key_file_describe(of_boot->file).text,
				of_boot->file->is_in_image ? " in " : "",
				of_boot->file->is_in_image ? of_boot->file->holder.text : "");
	return key ? 0 : check_tokens_of_removal(disk, keyslot);
}

struct ending {
	const struct disk *disk;
	const struct change *change;
	const struct header *now, *after;
	const struct keyslot *keyslot; /* whose key ends, or NULL */
	const struct key *key;         /* that one; NULL for a removal */
};

static struct ending describe(const struct disk *disk, const struct change *change,
			      const struct header *now, const struct header *after)
{
	const struct own_keyslots *own = &change->own;
	struct ending ending = { disk, change, now, after, NULL, change->ended };

	/* An old keyslot that looks wiped may be whole, and its key only mistyped. */
	if (change->operation == OPERATION_CHANGE_KEY && own->resumed && !own->lost_old &&
	    !(own->opened & 1U << own->keyslot))
		ending.key = keys_row_of(&disk->keys, disk->plan->old_key);
	if (change->operation == OPERATION_REMOVE_KEY)
		ending.keyslot = header_keyslot(now, disk->consent.keyslot);
	else if (ending.key)
		ending.keyslot = header_keyslot(now, own->keyslot);
	return ending;
}

/* The ways into a volume that one opener has. Each mask has a bit for each keyslot. */
struct ways {
	uint32_t opens;  /* with the right key */
	uint32_t typed;  /* a person may know that key, and the prompt takes it */
	uint32_t tokens; /* a token supplies it, which was not tried */
	uint32_t proved; /* kdfcal has opened the keyslot with a key that the opener can get */
};

static void add_key(const struct disk *disk, const struct opener *opener, const struct key *key,
		    uint32_t bit, struct ways *ways)
{
	bool is_grub = opener->kind == OPENER_GRUB;
	/* A volume that no boot opens is opened by a person, with any key file. */
	bool any_will_do = !disk->boot.named && !(is_grub && disk->openers.verdict == GRUB_OPENS);

	if (key->given && (opener_prompt_takes(opener, key) || (any_will_do && key->given->path))) {
		ways->typed |= bit;
		/* Nobody may be able to type generated text, or odd bytes, from a file. */
		if (key_looks_typed(key) || any_will_do)
			ways->proved |= bit;
	}
	if (key->reaches_linux && !is_grub)
		ways->proved |= bit;
}

/* Without an opener, they are those of a rescue system, which can name any keyslot. */
static struct ways find_ways(const struct ending *ending, const struct header *header,
			     const struct opener *opener)
{
	const struct disk *disk = ending->disk;
	CLEANUP(audited_device_free) struct audited_device device = { .openers = disk->openers };
	struct ways ways = { 0 };

	audit_survey(header, opener ?: &disk->openers.host, &device);
	if (!opener) {
		device.opener.never_asks = false;
		device.opener.layout = NULL;
	}
	FOR_EACH_AUDITED (audited, &device) {
		int number = audited->keyslot.number;
		const struct key *key = keys_opening(&disk->keys, number);

		if (!audited->keyslot.bound || (opener && !audit_opens(audited)))
			continue;
		if (header == ending->now && number == ending->keyslot->number && ending->key)
			key = ending->key;
		if (header == ending->after && number == ending->change->effect.number)
			key = ending->change->key;
		ways.opens |= 1U << number;
		if (audited->unattended)
			ways.tokens |= 1U << number;
		/* Another spelling of the key that ends is meant to end too. */
		if (key != ending->change->key && key_spelling_opening(ending->key, number))
			continue;
		if (key)
			add_key(disk, &device.opener, key, 1U << number, &ways);
		else if (audited->passphrase && !device.opener.never_asks)
			ways.typed |= 1U << number;
	}
	return ways;
}

enum outcome {
	STILL_OPENS,
	MAY_NOT_OPEN,
	LOSES_PASSPHRASE,
	LOSES_ALL,
};

static enum outcome find_outcome(const struct ending *ending, const struct opener *opener)
{
	struct ways before = find_ways(ending, ending->now, opener);
	struct ways left = find_ways(ending, ending->after, opener);
	uint32_t bit = 1U << ending->keyslot->number;

	if (before.opens && !left.opens)
		return LOSES_ALL;
	if (before.typed && !left.typed)
		return LOSES_PASSPHRASE;
	if (!(before.opens & bit) || left.proved)
		return STILL_OPENS;
	/* Where nothing else could open the volume, the boot gets this key in some unknown way. */
	if (before.typed & bit || !(left.typed | left.tokens))
		return MAY_NOT_OPEN;
	return STILL_OPENS;
}

/* Where no boot opens the volume, the person who gives a new key can also name its keyslot. */
static enum outcome outcome_for_linux(const struct ending *ending)
{
	const struct disk *disk = ending->disk;

	if (!disk->openers.by_linux)
		return STILL_OPENS;
	if (!disk->boot.named && ending->change->key)
		return STILL_OPENS;
	return find_outcome(ending, &disk->openers.host);
}

static enum outcome outcome_for_grub(const struct ending *ending)
{
	const struct opener least_grub = openers_least_grub(&ending->disk->openers);
	enum outcome least = find_outcome(ending, &least_grub);
	enum outcome most = find_outcome(ending, &ending->disk->openers.grub);

	return MAX(least, most);
}

/* What is not understood of the boot, so that it may hold any key; or "". */
static struct line find_unknown(const struct ending *ending)
{
	const struct disk *disk = ending->disk;
	const struct volume_boot *boot = &disk->boot;
	const struct system *system = disk->spec->timing.system;

	if (boot->named && ending->keyslot->tokens)
		return line_printf("its %s token may hold that key",
				   token_manager(ending->now, ending->keyslot));
	if (*boot->not_understood.text)
		return line_printf("a boot that is not understood may have any key (%s)",
				   boot->not_understood.text);
	if (*boot->volume.stale.text)
		return line_printf("an initramfs differs from the crypttab");
	if (system->root.problem_count &&
	    (boot->named || system->root_was_named || text_starts_with(disk_path(disk), "/dev/")))
		return system_problem(system);
	return (struct line){ "" };
}

static bool linux_has_unseen_key(const struct disk *disk, int number)
{
	if (disk->openers.host.only_keyslot >= 0 && !(disk->boot.volume.pinned & 1U << number))
		return false;
	FOR_EACH_KEY (key, &disk->keys)
		if (key->file && key->untried & keys_untried(&disk->keys) & 1U << number)
			return true;
	return keys_lack_boots(&disk->keys);
}

static const char *name_unseen_key(const struct volume_boot *boot)
{
	for (size_t i = 0; i < boot->keys.count; i++)
		if (!boot->keys.all[i]->packed && !*boot->keys.all[i]->found.text)
			return boot->keys.all[i]->path.text;
	return *boot->volume.key.path.text ? boot->volume.key.path.text : boot->volume.origin.text;
}

struct line ways_doubt(const struct disk *disk, const struct change *change,
		       const struct header *now, const struct header *after)
{
	const struct ending ending = describe(disk, change, now, after);
	const struct key *ended = ending.key;
	bool looks_typed = ended && key_looks_typed(ended);
	bool by_grub = disk->openers.verdict == GRUB_OPENS;

	if (!ending.keyslot || !ending.keyslot->bound)
		return (struct line){ "" };
	if (openers_may_copy_header(&disk->openers))
		return line_printf("the initramfs may have its own copy of the header %s, and use "
				   "that until it is rebuilt",
				   disk->boot.volume.header.text);
	if (linux_has_unseen_key(disk, ending.keyslot->number))
		return line_printf("it gets a key that kdfcal cannot see or try, from %s (%s)",
				   disk->boot.volume.key.elsewhere ? "a script or a device"
								   : "a file",
				   name_unseen_key(&disk->boot));
	if (disk->boot.grub_reads_keys && disk->openers.verdict != GRUB_DOES_NOT_OPEN)
		return line_printf("GRUB has a key that kdfcal cannot see");
	if (!looks_typed && *find_unknown(&ending).text)
		return find_unknown(&ending);
	if (disk->openers.host.never_asks && outcome_for_linux(&ending))
		return line_printf("with the option headless, it asks for no other key");
	if (!(by_grub && outcome_for_grub(&ending)) && !outcome_for_linux(&ending))
		return (struct line){ "" };
	if (ended && change->key->is_one_line && !change->key->is_plain_text)
		return line_printf(
			"the new key has a byte-order mark, a control character or bytes that are "
			"not UTF-8, which nobody may be able to type at a prompt");
	return line_printf("the %s would not open the volume at a passphrase prompt, or is "
			   "not likely to be typed there",
			   ended ? "new key" : "key that was given");
}

/* `opener` is NULL for a person with a rescue system. */
static int refuse(const struct ending *ending, enum outcome outcome, const struct opener *opener)
{
	int number = ending->keyslot->number;
	const struct key *new = ending->change->key;
	const struct key *given =
		new ?: keys_opening(&ending->disk->keys, ending->disk->authorising);
	struct line last = { "whose key a person may be able to type" };

	if (opener)
		last = line_printf("one%s that %s can use",
				   outcome == LOSES_ALL ? "" : " with a passphrase",
				   opener->name.text);
	if (outcome == LOSES_ALL && new)
		return fail(-ECANCELED,
			    "keyslot %d is the last %s, and with this KDF or priority it would no "
			    "longer be. Leave those as they are.",
			    number, last.text);
	if (opener && opener->kind == OPENER_HOST && given && !opener_layout_gives(opener, given))
		return fail(
			-ECANCELED,
			"the %s passphrase has a character that cannot be typed at %s (%s), and "
			"keyslot %d is the last %s. %s, or give that prompt your layout first%s%s.",
			new ? "new" : "remaining", prompt_describe(opener).text,
			opener->layout->origin.text, number, last.text,
			new ? "Choose another passphrase"
			    : "Add a passphrase with 'kdfcal add-key'",
			opener->layout->how_to_set ? ": " : "", opener->layout->how_to_set ?: "");
	if (!new)
		return fail(
			-ECANCELED,
			"keyslot %d is the last %s. Add a passphrase with 'kdfcal add-key' first.",
			number, last.text);
	return fail(-ECANCELED,
		    "the new key cannot be typed at %s, and keyslot %d is the last %s. %s",
		    opener && opener->kind == OPENER_GRUB
			    ? "GRUB's prompt, which takes 1 to 254 printable ASCII characters"
			    : "a prompt, which takes one line of up to 512 bytes",
		    number, last.text,
		    key_line_end_length(&new->given->secret) && new->why_not_random
			    ? "Give the new key without its final newline or carriage return."
			    : "Choose another, or use 'kdfcal add-key' for a key file.");
}

/* Whoever keeps a keyslot for a prompt's spelling of a passphrase presses the same keys there. */
static int check_spellings(const struct ending *ending)
{
	const struct disk *disk = ending->disk;
	const struct key *given = keys_opening(&disk->keys, disk->authorising);
	const struct opener *prompts[PROMPTS_MAX];
	size_t count = given ? prompts_find(&disk->openers, prompts) : 0;
	int number = ending->keyslot->number;

	FOR_EACH (prompt, prompts, count) {
		FOR_EACH (spelling, given->spellings, given->spelling_count) {
			uint32_t opens = spelling->key->opens &
					 find_ways(ending, ending->now, *prompt).opens;

			if (opens == 1U << number && layout_equal(spelling->to, (*prompt)->layout))
				return fail(-ECANCELED,
					    "the boot needs keyslot %d: it holds what your "
					    "passphrase's keystrokes give at %s. Enter a "
					    "passphrase that is safe in both layouts, or first get "
					    "one with 'kdfcal change-key'.",
					    number, prompt_describe(*prompt).text);
		}
	}
	return 0;
}

static int ask_about_grub(const struct ending *ending, struct question *out_question)
{
	const struct disk *disk = ending->disk;
	enum outcome outcome = outcome_for_grub(ending);
	int number = ending->keyslot->number;

	if (!outcome || (outcome == MAY_NOT_OPEN && !disk->boot.named))
		return 0;
	/* guards.c has judged the KDF that the keyslot gets. */
	if (outcome == LOSES_ALL && ending->change->key)
		return 0;
	*out_question = question_about_grub(
		disk, line_printf("GRUB may need the key that keyslot %d has now.", number));
	return fail_without(
		"--unlocker", -ECANCELED,
		"GRUB may need the key that keyslot %d has now: it cannot open Argon2 before 2.14, "
		"and its prompt takes only 1 to 254 ASCII characters. If GRUB opens this volume, "
		"add --unlocker grub. If not, add --unlocker host.",
		number);
}

int ways_check(const struct disk *disk, const struct change *change, const struct header *now,
	       const struct header *after, struct question *out_question)
{
	const struct ending ending = describe(disk, change, now, after);
	struct line doubt = ways_doubt(disk, change, now, after);
	int r;

	if (!ending.keyslot)
		return 0;
	r = ways_check_keyslot(disk, ending.keyslot, ending.key);
	if (r == 0 && !ending.key)
		r = resume_check_removal(disk, after) ?: check_spellings(&ending);
	if (r < 0)
		return r;
	if (disk->openers.verdict == GRUB_OPENS && outcome_for_grub(&ending) > MAY_NOT_OPEN)
		return refuse(&ending, outcome_for_grub(&ending), &disk->openers.grub);
	if (find_outcome(&ending, NULL) > MAY_NOT_OPEN)
		return refuse(&ending, LOSES_PASSPHRASE, NULL);
	if (outcome_for_linux(&ending) > MAY_NOT_OPEN)
		return refuse(&ending, outcome_for_linux(&ending), &disk->openers.host);
	if (openers_are_in_doubt(&disk->openers))
		r = ask_about_grub(&ending, out_question);
	if (r < 0 || !*doubt.text || disk->consent.attended || disk->consent.unknown_boot)
		return r;
	return fail_without("--allow-unknown-boot", -ECANCELED,
			    "the boot may need keyslot %d as it is: %s. If you are sure that the "
			    "machine will boot afterwards, add --allow-unknown-boot.",
			    ending.keyslot->number, doubt.text);
}
