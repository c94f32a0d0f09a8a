// SPDX-License-Identifier: GPL-2.0-or-later
/* Whether one program opens each keyslot, and how soon. */
#include "audit/judge.h"
#include "audit/waits.h"
#include "base/units.h"

#define BEHIND_FACTOR 3
#define BEHIND_LEAST_MS 200

static void judge_blocked(struct judge *judge, const struct keyslot *keyslot,
			  const struct keyslot *blocker)
{
	struct remedy remedy = { REMEDY_LOWER, blocker->number };

	if (!blocker->bound)
		remedy = NO_REMEDY;
	else if (audit_honours_prefer(judge->stage) &&
		 MAX(keyslot->priority, blocker->priority) != PRIORITY_PREFER)
		remedy = (struct remedy){ REMEDY_PREFER, keyslot->number };
	judge_report(judge, FINDING_BLOCKED, keyslot->number, remedy,
		     "Keyslot %d is never tried: the search ends at keyslot %d, which %s.",
		     keyslot->number, blocker->number,
		     blocker->bound ? "does not fit in memory"
				    : "is unbound. GRUB before 2.12 stops there");
}

static void judge_wait(struct judge *judge, const struct audited_keyslot *audited, double before_ms)
{
	const struct keyslot *keyslot = &audited->keyslot;
	struct line message = line_printf(
		"Keyslot %d waits behind keyslots that take much longer in all", keyslot->number);
	bool has_order = audit_honours_prefer(judge->stage);

	if (before_ms < fmax(BEHIND_FACTOR * audit_rough_ms(audited), BEHIND_LEAST_MS))
		return;
	if (!isnan(audit_wait_ms(audited)))
		line_append(&message, ", for %s before its own %s", format_time(before_ms).text,
			    format_time(audited->own.ms).text);
	line_append(&message, has_order ? "." : ". No priority changes that order.");
	judge_report(judge, FINDING_WAITS_BEHIND, keyslot->number,
		     has_order ? (struct remedy){ REMEDY_PREFER, keyslot->number } : NO_REMEDY,
		     "%s", message.text);
}

static void judge_too_large(struct judge *judge, const struct audited_keyslot *audited)
{
	const struct keyslot *keyslot = &audited->keyslot;
	const struct memory_room *room = &judge->opener->room;

	/* GRUB goes on to the next keyslot, so nothing has to be weakened for its sake. */
	judge_report(judge, FINDING_TOO_LARGE, keyslot->number,
		     audited->skipped ? NO_REMEDY
				      : (struct remedy){ REMEDY_LOWER, keyslot->number },
		     "Keyslot %d needs %s, but %s leaves %s.", keyslot->number,
		     format_size(keyslot->kdf.cost.memory_kib).text, room->limit.text,
		     format_size(room->kib).text);
}

static void judge_pin(struct judge *judge, const struct keyslot *keyslot)
{
	const struct memory_room *room = &judge->opener->room;

	judge_report(judge, FINDING_TOO_LARGE, keyslot->number, NO_REMEDY,
		     "The PIN of keyslot %d needs %s, but %s leaves %s. Enrol the TPM again, with "
		     "less for systemd-cryptenroll's --tpm2-argon2id-memory=.",
		     keyslot->number, format_size(keyslot->pin.memory_kib).text, room->limit.text,
		     format_size(room->kib).text);
}

static void judge_for_grub(struct judge *judge, const struct keyslot *keyslot)
{
	const struct opener *grub = judge->opener;
	const char *missing = opener_missing_hash(grub, keyslot);
	bool is_digests = missing == keyslot->digest_hash.text;
	struct remedy rehash = { REMEDY_REHASH, keyslot->number };
	const struct grub_build *build = &grub->boot->grub_build;
	struct line advice = { "" };

	if (keyslot->kdf.family != KDF_PBKDF2 &&
	    !openers_least_grub(&judge->device->openers).has_argon2)
		judge_report(judge, FINDING_GRUB_ARGON2, keyslot->number, NO_REMEDY,
			     "Keyslot %d uses Argon2, which GRUB cannot open before version 2.14. "
			     "If its key is not for GRUB, add --ignore grub-argon2:%d.",
			     keyslot->number, keyslot->number);
	if (missing && build->is_exact &&
	    grub_has_hash(&(struct grub_build){ .version = build->version }, missing))
		advice = line_printf(" Only its image %s lacks the module.", build->origin.text);
	else if (is_digests)
		advice = line_printf(" Only a reencryption changes that.");
	if (missing)
		judge_report(judge, FINDING_GRUB_HASH, keyslot->number,
			     is_digests || keyslot->kdf.family != KDF_PBKDF2 ? NO_REMEDY : rehash,
			     "%s %d uses the hash %s, which %s does not have.%s",
			     is_digests ? "The digest behind keyslot" : "Keyslot", keyslot->number,
			     missing, grub_is_known(build) ? grub->name.text : "GRUB before 2.14",
			     advice.text);
}

static void judge_for_linux(struct judge *judge, const struct audited_keyslot *audited)
{
	const struct volume_boot *boot = judge->opener->boot;
	const struct keyslot *keyslot = &audited->keyslot;
	uint64_t memory_kib = keyslot->kdf.cost.memory_kib,
		 reserved_kib = boot->kernel.crashkernel_kib;

	if (boot_is_fips(boot) && memory_kib && keyslot->bound)
		judge_report(judge, FINDING_FIPS_KDF, keyslot->number,
			     (struct remedy){ REMEDY_LOWER, keyslot->number },
			     "Keyslot %d uses Argon2, which FIPS mode does not allow.",
			     keyslot->number);
	/* A crash dump is no reason to weaken a key, so this has no fix. */
	if (timings_kdump_fails(boot, keyslot) && audited == waits_usual_keyslot(judge->stage))
		judge_report(
			judge, FINDING_KDUMP_MEMORY, keyslot->number, NO_REMEDY,
			"Opening keyslot %d takes %s, and kdump has %s in all, so it cannot save a "
			"crash dump on this volume. Raise crashkernel=, or dump elsewhere.",
			keyslot->number, format_size(memory_kib + UNLOCK_OVERHEAD_KIB).text,
			format_size(reserved_kib).text);
}

static void judge_crypttab(struct judge *judge)
{
	const struct volume_boot *boot = judge->opener->boot;
	const struct audited_device *stage = judge->stage;
	int only = judge->opener->only_keyslot;

	if (only >= 0 && !(stage->keyslot_count && stage->keyslots[0].tried))
		judge_report(judge, FINDING_CRYPTTAB_KEYSLOT, -1, NO_REMEDY,
			     "%s says key-slot=%d, and that keyslot holds no key of this volume. "
			     "Correct the number, and rebuild the initramfs.",
			     boot->volume.origin.text, only);
	else
		FOR_EACH_KEY (key, stage->keys.table)
			if (key->is_useless && !key->file->is_optional)
				judge_report(judge, FINDING_KEY_FILE, -1, NO_REMEDY,
					     "The key file %s opens no keyslot that the boot "
					     "tries. Restore it, or correct %s.",
					     key->file->path.text, boot->volume.origin.text);
	for (size_t i = 0; i < boot->keys.count; i++)
		if (boot->keys.all[i]->is_missing)
			judge_report(judge, FINDING_KEY_FILE, -1, NO_REMEDY,
				     "The key file %s is not there. Restore it, or correct %s.",
				     boot->keys.all[i]->path.text, boot->volume.origin.text);
}

/* A token's keyslot, such as a recovery key's, is no help to whoever types a passphrase. */
static void judge_grub_opens(struct judge *judge)
{
	const struct audited_device *stage = judge->stage;
	const struct keyslot *bound = header_first_bound(&stage->header);
	bool can_add = true, has_passphrase = false;

	if (!opener_has_format(judge->opener, &stage->header)) {
		judge_report(judge, FINDING_GRUB_CANNOT_OPEN, -1, NO_REMEDY,
			     "%s has no module for LUKS%d (%s). Before the next boot, install one "
			     "that has, and make its menu again.",
			     judge->opener->name.text, stage->header.version,
			     stage->boot->grub_build.origin.text);
		return;
	}
	FOR_EACH_AUDITED (audited, stage)
		has_passphrase |= audited->passphrase && audited->typed;
	FOR_EACH_AUDITED (audited, stage) {
		if (audit_opens(audited) && audited->typed && audited->passphrase == has_passphrase)
			return;
		can_add &= audited->keyslot.bound || !judge->opener->rules->stops_at_unbound;
	}
	if (bound)
		judge_report(judge, FINDING_GRUB_CANNOT_OPEN, -1,
			     can_add && opener_has_hash(judge->opener, bound->digest_hash.text)
				     ? (struct remedy){ REMEDY_ADD_KEY, -1 }
				     : NO_REMEDY,
			     "%s can open no keyslot whose passphrase is typed.",
			     judge->opener->name.text);
}

static void judge_keyslot(struct judge *judge, const struct audited_keyslot *audited,
			  double before_ms)
{
	const struct keyslot *blocker = header_keyslot(&judge->stage->header, audited->blocker);
	bool is_grub = judge->opener->kind == OPENER_GRUB;
	bool is_typed = audited->passphrase && judge_owns(judge, audited);

	if (is_grub && !is_typed)
		return;
	if (is_grub)
		judge_for_grub(judge, &audited->keyslot);
	else
		judge_for_linux(judge, audited);
	if (!audited->fits)
		judge_too_large(judge, audited);
	if (!audited->pin_fits)
		judge_pin(judge, &audited->keyslot);
	if (!audited->tried || audited->direct || !audited->fits || !audited->supported)
		return;
	if (blocker && (audited->passphrase || audited->unattended))
		judge_blocked(judge, &audited->keyslot, blocker);
	else if (is_typed || audited->unattended)
		judge_wait(judge, audited, before_ms);
}

void judge_unlocking(struct judge *judge)
{
	const struct audited_device *stage = judge->stage;
	double before_ms = 0;

	for (size_t i = 0; i < stage->keyslot_count; i++) {
		judge_keyslot(judge, &stage->keyslots[i], before_ms);
		before_ms += audit_rough_ms(&stage->keyslots[i]);
	}
	if (judge->opener->kind == OPENER_GRUB)
		judge_grub_opens(judge);
	else
		judge_crypttab(judge);
}
