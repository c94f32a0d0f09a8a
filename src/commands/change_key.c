// SPDX-License-Identifier: GPL-2.0-or-later
/* A retune whose spare and new keyslot get another passphrase. */
#include "base/message.h"
#include "commands/one_keyslot.h"
#include "commands/writes.h"
#include "luks/random_key.h"
#include "luks/token.h"
#include "plan/guards.h"
#include "plan/unlock.h"

/* Returns a bit for each keyslot beside `own` that the old passphrase opens, and so keeps alive. */
static int64_t find_twins(struct disk *disk, uint32_t own)
{
	int64_t twins = 0;

	FOR_EACH_KEYSLOT (other, &disk->found) {
		int r = 0;

		if (other->bound && !(own & 1U << other->number))
			r = unlock_try(disk, other);
		if (r == -ENOMEM)
			notice("keyslot %d may have the old passphrase too, but does not fit in "
			       "memory now.",
			       other->number);
		else if (r < 0)
			return r;
		twins |= (int64_t)(r > 0) << other->number;
	}
	return twins;
}

static void name_twins(int64_t twins)
{
	for (int number = 0; number < KEYSLOTS_MAX; number++)
		if (twins >> number & 1)
			notice("the old passphrase also opens keyslot %d, and will go on doing so.",
			       number);
}

/* `old` is the keyslot that the old passphrase has opened, or NULL. */
static int take_new_key(struct disk *disk, const struct keyslot *old)
{
	const struct secret *old_key = &disk->volume.passphrase;
	CLEANUP(secret_free) struct secret new = { 0 };
	int r = unlock_read(disk->plan, PASSPHRASE_NEW, &new);

	if (r == 0)
		r = guard_new_key(disk, old_key, &new);
	if (r < 0)
		return r;
	disk->changes->had_random_key = old && !random_key_doubt(old_key) && random_key_doubt(&new);
	disk->changes->has_other_key = old && !secret_equal(old_key, &new);
	if (old && secret_equal(old_key, &new))
		notice("the new passphrase is the same as the old one.");
	volume_switch_passphrase(&disk->volume, &new, old);
	return 0;
}

static bool has_other_passphrase(const struct header *header, int number)
{
	FOR_EACH_KEYSLOT (keyslot, header)
		if (keyslot->number != number && keyslot->bound &&
		    !token_holds_key(header, keyslot))
			return true;
	return false;
}

/*
 * After a run that ended just as it finished, only the new passphrase opens. But a mistyped old
 * one looks the same, if its keyslot can be another. The latest failure is that of the old one.
 */
static int check_done(struct disk *disk)
{
	const struct change *change = disk->changes;
	struct failure wrong = { 0 };
	int named = disk->consent.keyslot;
	int64_t twins = 0;

	failure_keep(&wrong, -EPERM);
	if (named >= 0)
		twins = find_twins(disk, 1U << named);
	if (twins < 0)
		return (int)twins;
	if (disk->spec->new_key_is_typed || disk->key_has_line_end ||
	    take_new_key(disk, NULL) < 0 || unlock_find(disk) < 0) {
		failure_raise(&wrong);
		return twins ? fail_and(-EPERM, "It opens keyslot %d.",
					__builtin_ctzll((uint64_t)twins))
			     : -EPERM;
	}
	failure_raise(&wrong);
	if (named < 0 && has_other_passphrase(&disk->found, change->old.number)) {
		failure_name_option("--key-slot");
		return fail_and(-EPERM,
				"The new one opens keyslot %d, so the change may be done already. "
				"If that is the keyslot that you mean, --key-slot %d confirms it.",
				change->old.number, change->old.number);
	}
	notice("keyslot %d does not open with the old passphrase, and has the new one already.",
	       change->old.number);
	name_twins(twins);
	return 0;
}

static int start(struct disk *disk)
{
	const struct keyslot *old = &disk->changes->old;
	int64_t twins;
	int r = unlock_afresh(disk, PASSPHRASE_EXISTING);

	if (r == -EPERM)
		return check_done(disk);
	if (r == 0)
		r = guard_old_key(disk, old, &disk->volume.passphrase);
	if (r < 0)
		return r;
	twins = find_twins(disk, 1U << old->number);
	if (twins < 0)
		return (int)twins;
	if (twins && disk->consent.keyslot < 0)
		return fail_without(
			"--key-slot", -ECANCELED,
			"the old passphrase opens both keyslot %d and keyslot %d. Change each "
			"with --key-slot, or remove one with 'kdfcal remove-key'.",
			old->number, __builtin_ctzll((uint64_t)twins));
	name_twins(twins);
	return take_new_key(disk, old);
}

static int resume(struct disk *disk, uint32_t pending)
{
	const struct keyslot *old = steps_find(&disk->journal.old, &disk->found);
	int64_t opened;
	int r = unlock_read(disk->plan, PASSPHRASE_EXISTING, &disk->volume.passphrase);

	if (r < 0)
		return r;
	opened = find_twins(disk, 0);
	if (opened < 0)
		return (int)opened;
	if (old && !(opened >> old->number & 1))
		old = NULL;
	/* Anybody can write a journal, so it excuses no check of a key that still works. */
	if (old)
		r = guard_old_key(disk, old, &disk->volume.passphrase);
	if (r == 0)
		r = take_new_key(disk, old);
	if (r == 0)
		r = unlock_resume(disk);
	/* The old passphrase is right, so this is another change than the unfinished one. */
	if (r == -EPERM && opened && !disk->key_has_line_end)
		return unlock_refuse_pending(disk);
	if (r == 0)
		name_twins(opened & ~(int64_t)pending);
	return r;
}

int command_change_key(const struct write_spec *spec)
{
	CLEANUP(plan_free) struct plan plan = { 0 };
	struct disk *disk;
	uint32_t pending;
	int r = one_keyslot_open(spec, OPERATION_CHANGE_KEY, &plan);

	if (r < 0)
		return r;
	disk = plan.disks;
	pending = resume_pending(&disk->journal, &disk->found);
	if (pending && !disk->journal.changes_key)
		return unlock_refuse_pending(disk);
	r = pending ? resume(disk, pending) : start(disk);
	if (r < 0)
		return r;
	disk->changes->had_random_key |= disk->changes->old.is_marked_random;
	return one_keyslot_finish(&plan);
}
