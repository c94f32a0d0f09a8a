// SPDX-License-Identifier: GPL-2.0-or-later
/* The guards of a removal. Its keyslot's key is unknown, so that may be anybody's. */
#include "luks/token.h"
#include "plan/guards.h"
#include "plan/unlock.h"
#include "system/survey.h"

static int refuse_tokens(const struct disk *disk, const struct keyslot *keyslot)
{
	const struct header *header = &disk->found;
	const char *holder = opener_keyslot_holder(&disk->boot, header, keyslot);
	const char *type = header_token_type(header, keyslot->tokens, "");
	struct line path = text_pasteable_word(disk->boot.location.header_path.text);
	int number = keyslot->number;

	if (header_token_type(header, keyslot->tokens, "systemd-"))
		return fail(-ENODEV,
			    "keyslot %d belongs to a %s token. Remove both with: "
			    "systemd-cryptenroll --wipe-slot=%d %s",
			    number, header_token_type(header, keyslot->tokens, "systemd-"), number,
			    path.text);
	if (header_token_type(header, keyslot->tokens, "clevis") ||
	    header->luksmeta_keyslots & 1U << number)
		return fail(
			-ENODEV,
			"keyslot %d belongs to clevis. Remove it with: clevis luks unbind -d %s "
			"-s %d",
			number, path.text, number);
	if (holder)
		return fail(-ENODEV, "keyslot %d belongs to %s. Remove it with that program.",
			    number, holder);
	if (type)
		return fail(
			-ENODEV,
			"keyslot %d belongs to a %s token. Remove it with the tool that made the "
			"token. If nothing uses that token, first run: cryptsetup token remove "
			"--token-id %d %s",
			number, type, __builtin_ctz(keyslot->tokens), path.text);
	return 0;
}

int guard_removed_keyslot(const struct disk *disk)
{
	int number = disk->consent.keyslot;
	const struct keyslot *keyslot = header_keyslot(&disk->found, number);
	const struct key_file *of_boot = disk->boots_keys.files[number];
	size_t others = 0;

	if (!keyslot && header_is_taken(&disk->found, number))
		return fail(-ENODEV, "keyslot %d is of a kind that holds no key", number);
	if (!keyslot)
		return 0;
	if (resume_pending(&disk->journal, &disk->found) & 1U << number)
		return unlock_refuse_pending(disk);
	FOR_EACH_KEYSLOT (other, &disk->found)
		others += other->bound && other != keyslot;
	if (!others)
		return fail(-ENODEV,
			    "no keyslot would be left that opens %s, and its data would be lost. "
			    "Add another with 'kdfcal add-key' first.",
			    disk_path(disk));
	if (disk->boot.volume.pinned & 1U << number)
		return fail(-ECANCELED,
			    "%s says key-slot=%d, so the boot tries no other. Change that, rebuild "
			    "the initramfs, and remove the keyslot after a good boot.",
			    disk->boot.volume.origin.text, number);
	if (of_boot)
		return fail(
			-ECANCELED,
			"the boot opens keyslot %d with the key file %s. Stop it from using that "
			"key, rebuild the initramfs, and remove the keyslot after a good boot.",
			number, of_boot->path.text);
	return refuse_tokens(disk, keyslot);
}

static bool was_given_a_passphrase(const struct disk *disk)
{
	const struct key *key = &disk->authorising_key;
	bool was_typed = disk->consent.attended && !disk->spec->key_files.count;

	return key->is_text && (was_typed || !key->looks_random);
}

/* The ways into a volume that one opener has. Each mask has a bit for each keyslot. */
struct ways {
	uint32_t all;
	uint32_t typed;  /* a person may know the key */
	uint32_t proved; /* and has just shown that */
};

/* Without an opener, they are those of a rescue system, which can name any keyslot. */
static struct ways find_ways(const struct disk *disk, const struct header *header,
			     const struct opener *opener)
{
	CLEANUP(audited_device_free)
	struct audited_device device = { .keys = disk->boots_keys, .openers = disk->openers };
	bool is_grub = opener && opener->kind == OPENER_GRUB;
	struct ways ways = { 0 };

	audit_survey(header, opener ?: &disk->openers.host, &device);
	FOR_EACH_AUDITED (audited, &device) {
		uint32_t bit = 1U << audited->keyslot.number;

		if (!audited->keyslot.bound || (opener && !audit_opens(audited)))
			continue;
		ways.all |= bit;
		if (audited->keyslot.number != disk->authorising) {
			if (audited->passphrase && !audited->key_file)
				ways.typed |= bit;
		} else if (was_given_a_passphrase(disk) &&
			   !(is_grub && disk->authorising_key.reach > KEY_HARDLY_TYPED)) {
			ways.proved |= bit;
		}
	}
	ways.typed |= ways.proved;
	return ways;
}

/* What the keyslot is the last of, or NULL. */
static const char *find_loss(const struct disk *disk, const struct header *now,
			     const struct header *after, const struct opener *opener)
{
	struct ways before = find_ways(disk, now, opener), left = find_ways(disk, after, opener);

	if (before.all && !left.all)
		return "one";
	if (before.typed && !left.typed)
		return "one with a passphrase";
	return NULL;
}

/* Only its files can show that a GRUB has Argon2. */
static struct opener least_grub(const struct disk *disk)
{
	struct opener grub = disk->openers.grub;

	grub.has_argon2 = disk->boot.grub_build.has_argon2;
	return grub;
}

static bool is_opened_by_linux(const struct disk *disk)
{
	return !disk->openers.by_grub || disk->boot.volume.by_linux;
}

/* A token has not been tried, and an initramfs has only the keys that lie in it. */
static uint32_t proved_unattended(const struct disk *disk, const struct opener *opener)
{
	if (opener->kind == OPENER_GRUB)
		return 0;
	return disk->boot.volume.is_in_image ? disk->boots_keys.in_image : disk->boots_keys.of_boot;
}

/* Whether a passphrase goes, and no key is known to open the volume for this opener after that. */
static bool rests_on_a_guess(const struct disk *disk, const struct header *now,
			     const struct header *after, const struct opener *opener)
{
	struct ways before = find_ways(disk, now, opener), left = find_ways(disk, after, opener);
	uint32_t known = left.proved | proved_unattended(disk, opener);

	/* Where no boot prompts for it, any key will do. */
	if (!disk->boot.named && opener->kind == OPENER_HOST)
		known |= 1U << disk->authorising;
	return before.typed != left.typed && !(left.all & known);
}

static bool has_unseen_key(const struct disk *disk)
{
	const struct key_file *key = &disk->boot.volume.key;
	const struct known_keys *seen = &disk->boots_keys;
	bool any_missing = false;

	/* Linux tries only the keyslot that key-slot= names, and that one stays. */
	if (boot_pinned_keyslot(&disk->boot) >= 0)
		return false;
	for (size_t i = 0; i < disk->boot.keys.count; i++) {
		const struct key_file *file = disk->boot.keys.all[i];

		any_missing |= !file->packed && !*file->found.text;
	}
	return key->elsewhere || seen->too_costly & 1U << disk->consent.keyslot ||
	       (any_missing && !seen->in_image) ||
	       (*key->path.text && !seen->of_boot && !seen->useless);
}

struct line guard_removal_doubt(const struct disk *disk, const struct header *now,
				const struct header *after)
{
	const struct volume_boot *boot = &disk->boot;
	const struct system *system = disk->spec->timing.system;
	const struct keyslot *keyslot = header_keyslot(now, disk->consent.keyslot);
	const struct opener grub = least_grub(disk);

	if (!keyslot || !keyslot->bound)
		return (struct line){ "" };
	if (has_unseen_key(disk))
		return line_printf("the boot has a key that kdfcal cannot see or try (%s)",
				   boot->volume.origin.text);
	if (boot->grub_reads_keys && disk->openers.by_grub)
		return line_printf("GRUB has a key that kdfcal cannot see");
	if (boot->volume.in_initramfs && system->unchecked.count)
		return line_printf("what boots may hold a key that kdfcal cannot see (%s)",
				   system->unchecked.first.text);
	if (*boot->volume.stale.text)
		return line_printf("an initramfs differs from the crypttab");
	if (system->root.problem_count &&
	    (boot->named || system->root_was_named || text_starts_with(disk_path(disk), "/dev/")))
		return system_problem(system);
	if ((disk->openers.by_grub && rests_on_a_guess(disk, now, after, &grub)) ||
	    (is_opened_by_linux(disk) && rests_on_a_guess(disk, now, after, &disk->openers.host)))
		return line_printf(
			"the key that was given would not open the volume at a passphrase "
			"prompt");
	return (struct line){ "" };
}

static int refuse_last(int number, const char *loss, const char *opener)
{
	return fail(-ECANCELED,
		    "keyslot %d is the last %s that %s can use. Add a passphrase with 'kdfcal "
		    "add-key' first.",
		    number, loss, opener);
}

static int check_grub(const struct disk *disk, const struct header *now, const struct header *after,
		      struct question *out_question)
{
	const struct opener grub = least_grub(disk);
	const char *loss = find_loss(disk, now, after, &grub)
				   ?: find_loss(disk, now, after, &disk->openers.grub);
	int number = disk->consent.keyslot;

	if (loss && disk->openers.by_grub)
		return refuse_last(number, loss, grub.name.text);
	if (!openers_are_in_doubt(&disk->openers) ||
	    !(loss || (disk->boot.named && rests_on_a_guess(disk, now, after, &grub))))
		return 0;
	*out_question = (struct question){
		QUESTION_GRUB,
		line_printf("If /boot is on this volume, GRUB opens it and may need keyslot %d.",
			    number),
		line_printf("Does GRUB open %s?", disk_path(disk)),
	};
	return fail_without(
		"--unlocker", -ECANCELED,
		"GRUB may need keyslot %d, since it cannot open Argon2 before 2.14. If GRUB "
		"opens this volume, add --unlocker grub. If not, add --unlocker host.",
		number);
}

int guard_removal(const struct disk *disk, const struct header *now, const struct header *after,
		  struct question *out_question)
{
	const struct opener *host = &disk->openers.host;
	struct line doubt = guard_removal_doubt(disk, now, after);
	int number = disk->consent.keyslot, r;

	if (find_loss(disk, now, after, NULL))
		return fail(-ECANCELED,
			    "keyslot %d is the last whose key a person may be able to type. Add a "
			    "passphrase with 'kdfcal add-key' first.",
			    number);
	if (is_opened_by_linux(disk) && find_loss(disk, now, after, host))
		return refuse_last(number, find_loss(disk, now, after, host), host->name.text);
	r = check_grub(disk, now, after, out_question);
	if (r < 0 || !*doubt.text || disk->consent.attended)
		return r;
	return fail(-ECANCELED,
		    "the boot may need keyslot %d: %s. If you are sure that it does not, run this "
		    "at a terminal, without --batch-mode.",
		    number, doubt.text);
}
