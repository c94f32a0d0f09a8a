// SPDX-License-Identifier: GPL-2.0-or-later
#include "commands/new_key.h"

#include "base/message.h"
#include "luks/token.h"
#include "plan/guards.h"
#include "plan/resume.h"
#include "plan/typing.h"
#include "plan/unlock.h"
#include "plan/volumes.h"
#include "plan/ways.h"

static struct key *old_key(const struct disk *disk)
{
	return keys_row_of(&disk->keys, disk->plan->old_key);
}

/* It is tried on every keyslot, so that no second one keeps it alive unnoticed. */
static int try_everywhere(struct disk *disk)
{
	struct key *old = keys_add(&disk->keys, disk->plan->old_key, NULL);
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

/* Where the boot has the old key in a file, the change would only be refused. */
static bool may_be_offered(const struct disk *disk)
{
	return disk->is_left_out && takes_part(disk) && !old_key(disk)->file;
}

static int offer_others(struct plan *plan)
{
	const struct write_spec *spec = plan->spec;
	struct question question = { QUESTION_OTHERS, .text = { "Change it there too?" } };
	struct consent unchanged = spec->consent;
	struct line names = { "" };
	int r;

	FOR_EACH_DISK (disk, plan)
		if (may_be_offered(disk))
			line_add_item(&names, disk_path(disk));
	if (!*names.text || !spec->consent.attended || spec->is_for_one_volume)
		return 0;
	question.preface = line_printf("The old passphrase is also that of %s.", names.text);
	r = spec->dialog.ask(&question, &unchanged);
	FOR_EACH_DISK (disk, plan)
		if (r > 0 && may_be_offered(disk))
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
		r = unlock_try_boots_keys(disk, 0) ?: typing_try_spellings(disk, old);
	if (r == 0 && takes_part(disk) && disk_pending(disk))
		return resume_check(disk, OPERATION_CHANGE_KEY);
	if (r == 0)
		r = unlock_find(disk, old, &keyslot);
	if (r == 0)
		r = ways_check_keyslot(disk, keyslot, old);
	if (r != 0)
		return r;
	twins = old->opens & ~(1U << keyslot->number);
	if (!twins || disk->consent.keyslot >= 0)
		return 0;
	return fail_without(
		"--key-slot", -ECANCELED,
		"the old passphrase opens both keyslot %d and keyslot %d. Change each with "
		"--key-slot and this device alone, or remove one with 'kdfcal remove-key'.",
		keyslot->number, __builtin_ctz(twins));
}

/*
 * After a run that ended just as it finished, only the new key opens. But a mistyped old one looks
 * the same if its keyslot can be another, unless the old one has proved right on some volume.
 */
static int add_done(struct disk *disk, struct key *new, bool old_is_right)
{
	const struct failure wrong = disk->failure;
	uint32_t twins = old_key(disk)->opens;
	int r = -EPERM, number;

	if (!disk_pending(disk))
		r = unlock_add_change(disk, OPERATION_CHANGE_KEY, new, NULL);
	disk->failure = (struct failure){ 0 };
	failure_raise(&wrong);
	if (r < 0 && twins)
		return fail_and(-EPERM, "It opens keyslot %d.", __builtin_ctz(twins));
	if (r < 0)
		return -EPERM;
	number = disk->changes->old.number;
	if (!old_is_right && disk->consent.keyslot < 0 &&
	    token_leaves_other_keyslot(&disk->found, number)) {
		failure_name_option("--key-slot");
		return fail_and(-EPERM,
				"The new one opens keyslot %d, so the change may be done already. "
				"If that is the keyslot that you mean, --key-slot %d with this "
				"device alone confirms it.",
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

/* With a mistyped old key, the volumes that the new one does not open may have the right one. */
static int refuse_wrong(const struct plan *plan)
{
	struct line done = { "" };
	int r;

	if (plan->spec->operands.count)
		return plan_failure(plan);
	FOR_EACH_DISK (disk, plan)
		if (disk->change_count)
			line_add_item(&done, disk_path(disk));
	r = fail(-EPERM, "the passphrase opens no keyslot of the system's volumes");
	if (!*done.text)
		return r;
	return fail_and(r,
			"The new one opens %s, so the change may be done already. To confirm that, "
			"name the devices.",
			done.text);
}

static int check_before_asking(const struct plan *plan)
{
	bool has_any = false;

	FOR_EACH_DISK (disk, plan) {
		if (!disk_is_usable(disk))
			continue;
		has_any = true;
		if (plan->spec->operands.count && unlock_check(disk, OPERATION_CHANGE_KEY) < 0)
			return -ENODEV;
	}
	if (!has_any)
		return fail(-ENODEV,
			    "none of the system's LUKS volumes is there, so name a device");
	return 0;
}

/* What the old key has shown of the volumes of the plan. */
struct evidence {
	bool is_right;   /* it opens one */
	bool is_pending; /* one has an interrupted change, which may have ended that key already */
};

/* A volume that the old key does not open keeps that failure for now. */
static int find_old(struct plan *plan, struct evidence *out)
{
	int r = unlock_ask(plan, PASSPHRASE_EXISTING, &plan->old_key);

	FOR_EACH_DISK (disk, plan)
		if (r == 0 && !disk->failure.code && !disk->absent)
			failure_keep(&disk->failure, try_everywhere(disk));
	if (r == 0)
		r = plan_failure(plan);
	if (r == 0)
		r = offer_others(plan);
	FOR_EACH_DISK (disk, plan) {
		if (r < 0 || !disk_is_usable(disk))
			continue;
		if (failure_keep(&disk->failure, check_old(disk)) == 0) {
			out->is_right |= old_key(disk)->opens != 0;
			out->is_pending |= disk_pending(disk) != 0;
		} else if (disk->failure.code != -EPERM || *disk->failure.option) {
			r = disk_raise_failure(disk);
		}
	}
	return r;
}

/* The interrupted change is finished all the same, and the command fails afterwards. */
static void leave_in_doubt(struct disk *disk)
{
	disk->is_left_out = true;
	disk->change_count = 0;
	failure_keep(&disk->plan->unused_keys,
		     fail(-EPERM,
			  "the interrupted change needed only the new passphrase. The old one "
			  "opens no keyslot any more, so the change may be done already. But if it "
			  "was mistyped, the right one may still open %s. To check, run this again "
			  "with that device alone.",
			  disk_path(disk)));
}

int new_key_find(struct plan *plan)
{
	const struct given_key *new;
	struct evidence old = { 0 };
	int r = check_before_asking(plan);

	if (r == 0)
		r = find_old(plan, &old);
	if (r < 0)
		return r;
	/* Somebody at a terminal has most likely mistyped it. */
	if (!old.is_right && !old.is_pending && plan->spec->new_key_is_typed)
		return refuse_wrong(plan);
	r = typing_ask_for_new(plan, &new);
	if (r < 0)
		return old.is_right || old.is_pending ? r : refuse_wrong(plan);
	FOR_EACH_DISK (disk, plan) {
		if (disk->failure.code && old.is_right && !plan->spec->operands.count)
			disk->is_left_out = true;
		if (disk->is_left_out || disk->absent)
			continue;
		r = failure_keep(&disk->failure, add_change(disk, new, old.is_right));
		if (r == -EPERM && !old.is_right && old.is_pending && !disk->journal.changes_key)
			leave_in_doubt(disk);
	}
	r = plan_failure(plan);
	if (r == -EPERM && !old.is_right && !plan->spec->operands.count)
		return refuse_wrong(plan);
	return r;
}
