// SPDX-License-Identifier: GPL-2.0-or-later
#include "commands/new_key.h"

#include "base/message.h"
#include "luks/token.h"
#include "plan/guards.h"
#include "plan/resume.h"
#include "plan/unlock.h"
#include "plan/volumes.h"
#include "plan/ways.h"

/* The old key is the plan's first, and so has its row in every table that it was tried for. */
static struct key *old_key(const struct disk *disk)
{
	FOR_EACH_KEY (key, &disk->keys)
		if (key->given == disk->plan->given)
			return key;
	return NULL;
}

/* It is tried on every keyslot, so that no second one keeps it alive unnoticed. */
static int try_everywhere(struct disk *disk, const struct given_key *given)
{
	struct key *old = keys_add(&disk->keys, given, NULL);
	int r = old ? disk_open(disk) : -ENOMEM;

	if (r == 0)
		r = keys_try_on(&disk->keys, &disk->volume, old, UINT32_MAX);
	return r;
}

static bool takes_part(const struct disk *disk)
{
	if (disk->failure.code || !old_key(disk))
		return false;
	return old_key(disk)->opens || (disk_pending(disk) && disk->journal.changes_key);
}

static int offer_others(struct plan *plan)
{
	const struct write_spec *spec = plan->spec;
	struct question question = { QUESTION_OTHERS, .text = { "Change it there too?" } };
	struct consent unchanged = spec->consent;
	struct line names = { "" };
	int r;

	FOR_EACH_DISK (disk, plan)
		if (disk->is_left_out && takes_part(disk))
			line_add_item(&names, disk_path(disk));
	if (!*names.text || !spec->consent.attended || spec->is_for_one_volume)
		return 0;
	question.preface = line_printf("The old passphrase is also that of %s.", names.text);
	r = spec->dialog.ask(&question, &unchanged);
	FOR_EACH_DISK (disk, plan)
		if (r > 0 && takes_part(disk))
			disk->is_left_out = false;
	return MIN(r, 0);
}

/* Refuses all that can be refused before the new key is asked for. */
static int check_old(struct disk *disk)
{
	struct key *old = old_key(disk);
	const struct keyslot *keyslot;
	uint32_t twins;
	int r = disk_open(disk);

	if (r == 0 && takes_part(disk))
		r = guard_luks1_options(disk);
	if (r == 0 && takes_part(disk))
		r = keys_try_as_linux(&disk->keys, &disk->volume, &disk->openers.host);
	if (r == 0 && takes_part(disk) && disk_pending(disk))
		return resume_check(disk, OPERATION_CHANGE_KEY);
	if (r == 0)
		r = unlock_find(disk, old, &keyslot);
	if (r == 0)
		r = ways_check_keyslot(disk, keyslot, old);
	if (r < 0)
		return r;
	twins = old->opens & ~(1U << keyslot->number);
	if (!twins || disk->consent.keyslot >= 0)
		return 0;
	return fail_without("--key-slot", -ECANCELED,
			    "the old passphrase opens both keyslot %d and keyslot %d. Change each "
			    "with --key-slot, or remove one with 'kdfcal remove-key'.",
			    keyslot->number, __builtin_ctz(twins));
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
 * After a run that ended just as it finished, only the new key opens. But a mistyped old one looks
 * the same if its keyslot can be another, unless the old one has proved right on some volume.
 */
static int add_done(struct disk *disk, struct key *new, bool old_is_right)
{
	const struct failure wrong = disk->failure;
	uint32_t twins = old_key(disk)->opens;
	int r = unlock_add_change(disk, OPERATION_CHANGE_KEY, new, NULL), number;

	disk->failure = (struct failure){ 0 };
	failure_raise(&wrong);
	if (r < 0 && !old_is_right && !disk->spec->operands.count)
		disk->is_left_out = true;
	if (r < 0 && twins)
		return fail_and(-EPERM, "It opens keyslot %d.", __builtin_ctz(twins));
	if (r < 0)
		return -EPERM;
	number = disk->changes->old.number;
	if (!old_is_right && disk->consent.keyslot < 0 &&
	    has_other_passphrase(&disk->found, number)) {
		failure_name_option("--key-slot");
		return fail_and(-EPERM,
				"The new one opens keyslot %d, so the change may be done already. "
				"If that is the keyslot that you mean, --key-slot %d confirms it.",
				number, number);
	}
	notice("keyslot %d of %s does not open with the old passphrase, and has the new one "
	       "already.",
	       number, disk_path(disk));
	return 0;
}

static int add_change(struct disk *disk, const struct given_key *given, bool old_is_right)
{
	struct key *new = keys_add(&disk->keys, given, NULL), *old = old_key(disk);

	if (!new)
		return -ENOMEM;
	if (disk->failure.code)
		return add_done(disk, new, old_is_right);
	if (new == old)
		notice("the new passphrase is the same as the old one.");
	return unlock_add_change(disk, OPERATION_CHANGE_KEY, new, new == old ? NULL : old);
}

static void name_survivors(const struct disk *disk)
{
	const struct key *old = old_key(disk);
	uint32_t own = disk->change_count ? disk->changes->own.opened : 0;

	if (disk->absent)
		notice("%s is absent, and may keep the old passphrase.",
		       *disk->boot.volume.name.text ? disk->boot.volume.name.text : "a volume");
	else if (disk->failure.code && disk->failure.code != -EPERM)
		notice("another volume may keep the old passphrase, and could not be tried: %s",
		       text_sentence(disk->failure.message).text);
	for (int number = 0; old && number < KEYSLOTS_MAX; number++) {
		if (old->untried & ~own & 1U << number)
			notice("keyslot %d of %s may have the old passphrase too, but takes too "
			       "much "
			       "memory or time to try.",
			       number, disk_path(disk));
		if (old->opens & ~own & 1U << number)
			notice("the old passphrase also opens keyslot %d of %s, and will go on "
			       "doing "
			       "so.",
			       number, disk_path(disk));
	}
}

static int refuse_wrong(const struct plan *plan)
{
	if (plan->spec->operands.count)
		return plan_failure(plan);
	return fail(-EPERM, "the passphrase opens no keyslot of the system's volumes");
}

/*
 * A volume that the old key does not open keeps that failure for now. Returns 1 if the key has
 * proved right, and 0 if not.
 */
static int find_old(struct plan *plan)
{
	const struct given_key *old;
	bool is_right = false;
	int r = 0;

	FOR_EACH_DISK (disk, plan)
		if (r == 0 && plan->spec->operands.count && disk_is_usable(disk))
			r = unlock_check(disk, OPERATION_CHANGE_KEY);
	if (r == 0 && !plan->disk_count)
		r = fail(-ENODEV, "the system has no LUKS volume, so name a device");
	if (r == 0)
		r = unlock_ask(plan, PASSPHRASE_EXISTING, &old);
	FOR_EACH_DISK (disk, plan)
		if (r == 0 && !disk->failure.code && !disk->absent)
			failure_keep(&disk->failure, try_everywhere(disk, old));
	if (r == 0)
		r = plan_failure(plan);
	if (r == 0)
		r = offer_others(plan);
	FOR_EACH_DISK (disk, plan) {
		if (r < 0 || !disk_is_usable(disk))
			continue;
		if (failure_keep(&disk->failure, check_old(disk)) == 0)
			is_right = true;
		else if (disk->failure.code != -EPERM || *disk->failure.option)
			r = disk_raise_failure(disk);
	}
	return r < 0 ? r : is_right;
}

int new_key_find(struct plan *plan)
{
	const struct given_key *new;
	bool old_is_right, any = false;
	int r = find_old(plan);

	if (r < 0)
		return r;
	old_is_right = r > 0;
	/* Somebody at a terminal has most likely mistyped it. */
	if (!old_is_right && plan->spec->new_key_is_typed)
		return refuse_wrong(plan);
	r = unlock_ask(plan, PASSPHRASE_NEW, &new);
	if (r < 0)
		return old_is_right ? r : refuse_wrong(plan);
	FOR_EACH_DISK (disk, plan) {
		if (disk->failure.code && old_is_right && !plan->spec->operands.count)
			disk->is_left_out = true;
		if (!disk->is_left_out && !disk->absent)
			failure_keep(&disk->failure, add_change(disk, new, old_is_right));
		any |= disk_is_usable(disk);
	}
	r = plan_failure(plan);
	if (r == 0 && !any)
		r = refuse_wrong(plan);
	FOR_EACH_DISK (disk, plan)
		if (r == 0)
			name_survivors(disk);
	return r;
}
