// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/planner.h"

#include "plan/audits.h"
#include "plan/choose.h"
#include "plan/guards.h"
#include "plan/order.h"
#include "plan/rehearse.h"
#include "plan/search.h"
#include "plan/unlock.h"
#include "plan/volumes.h"

/* `choose` is choose_best_case() or choose_cost(). */
static int rehearse_one(struct disk *disk, __typeof__(choose_cost) *choose,
			struct header *out_after, struct question *out_question)
{
	struct change *change = disk->changes;
	struct journal journal;
	int r = choose(disk, change);

	if (r == 0 && change->operation == OPERATION_ADD_KEY)
		r = unlock_find_added(disk);
	if (r < 0)
		return r;
	if (change->operation == OPERATION_ADD_KEY && change->holding.opened)
		search_keep(disk->plan, change);
	*out_after = disk->found;
	return rehearse(disk, change, out_after, &journal, out_question);
}

static int try_one(struct disk *disk, struct question *out_question)
{
	struct header after;
	int r;

	change_hold(disk, disk->changes, disk->changes->holding);
	/* Under a policy, only an audit tells whether anything changes. */
	if (goal_is_policys(&disk->spec->goal))
		r = audits_now(disk);
	else
		r = rehearse_one(disk, choose_best_case, &after, out_question);
	if (r == 0)
		r = rehearse_one(disk, choose_cost, &after, out_question);
	if (r == 0)
		r = audits_now(disk);
	if (r == 0)
		r = audits_after(disk, &after);
	if (r < 0)
		return r;
	return guard_wait(disk, out_question);
}

static int try_removal(struct disk *disk, struct question *out_question)
{
	struct header after = disk->found;
	struct journal journal;
	int r;

	change_hold(disk, disk->changes, disk->changes->holding);
	r = rehearse(disk, disk->changes, &after, &journal, out_question);
	if (r == 0)
		r = audits_now(disk);
	if (r < 0)
		return r;
	return audits_after(disk, &after);
}

int planner_plan_one(struct disk *disk)
{
	for (;;) {
		struct question question = { .kind = QUESTION_NONE };
		int r = disk_removes(disk) ? try_removal(disk, &question)
					   : try_one(disk, &question);

		if (r == 0 || !question.kind || !disk->consent.attended)
			return r;
		r = disk_ask(disk, &question);
		if (r < 0)
			return r;
	}
}

/* To name the KDF answers, as for the guard. But no KDF says that GRUB's core image has LUKS2. */
static bool needs_answer(const struct goal *goal, const struct disk *disk)
{
	if (!disk_is_usable(disk) || !disk->consent.attended || goal_takes_pbkdf2(goal) ||
	    boot_is_fips(&disk->boot) || !openers_are_in_doubt(&disk->openers))
		return false;
	if (goal->cost.kdfs && disk->boot.grub != GRUB_SUSPECTED && disk->found.version == 2)
		return false;
	FOR_EACH_CHANGE (change, disk)
		if (key_is_known(&change->key) && change->takes_passphrase &&
		    change->old.kdf.family == KDF_PBKDF2)
			return true;
	return false;
}

int planner_ask_about_grub(struct plan *plan)
{
	struct question question = {
		QUESTION_GRUB,
		{ "GRUB opens a volume if /boot is on it, and that limits what can change." },
		{ "Does GRUB open any of these volumes?" }
	};
	struct consent for_all = plan->spec->consent;
	size_t count = 0;
	int any = 1;

	FOR_EACH_DISK (disk, plan)
		count += needs_answer(&plan->spec->goal, disk);
	if (count > 1) {
		any = plan->spec->dialog.ask(&question, &for_all);
		question.preface = (struct line){ "" };
	}
	FOR_EACH_DISK (disk, plan) {
		int r = any;

		if (!needs_answer(&plan->spec->goal, disk))
			continue;
		question.text = line_printf("Does GRUB open %s?", disk_path(disk));
		if (any > 0)
			r = disk_ask(disk, &question);
		else
			disk_take_consent(disk, &for_all);
		if (r < 0)
			return r;
	}
	return 0;
}

static int is_among(void *numbers, const struct keyslot *keyslot)
{
	return (*(const uint32_t *)numbers & 1U << keyslot->number) != 0;
}

/* Gives the keyslots of an interrupted retune to one change, which finishes it. */
static int take_up_journal(struct disk *disk)
{
	uint32_t pending = resume_pending(&disk->journal, &disk->found);
	enum priority planned = disk->journal.new.priority;
	const struct key *key = NULL;
	uint32_t opened = 0, known = 0;
	struct holding holding;
	struct change *own;

	if (!pending)
		return 0;
	FOR_EACH_CHANGE (change, disk)
		if (pending & 1U << change->old.number && key_is_known(&change->key) &&
		    (!key || change->old.number == disk->journal.spare.number))
			key = &change->key;
	if (disk->journal.changes_key || !key)
		return unlock_refuse_pending(disk);
	FOR_EACH_CHANGE (change, disk) {
		known |= (uint32_t)key_is_known(&change->key) << change->old.number;
		if (change->key.origin == key->origin && change->key.index == key->index)
			opened |= 1U << change->old.number;
	}
	resume_retune(&disk->journal, &disk->found, &(struct key_test){ is_among, &opened, known },
		      &holding);
	own = disk_change(disk, NOW, holding_reference(&holding, &disk->found)->number);
	FOR_EACH_CHANGE (change, disk)
		if (change->old.number == holding.keyslot || change->old.number == holding.spare)
			change->effect.number = -1;
	change_hold(disk, own, holding);
	/* The order that chose this priority is gone by now. The guards judge it like any other. */
	if (planned != PRIORITY_IGNORE && holding.priority != PRIORITY_IGNORE &&
	    disk->found.version == 2)
		own->priority = planned;
	return 0;
}

/* Until its rehearsal, a change's effect only says whether it is meant to write. */
static int choose_all(struct disk *disk)
{
	int r;

	disk_leave_as_found(disk);
	r = take_up_journal(disk);
	if (r < 0)
		return r;
	FOR_EACH_CHANGE (change, disk) {
		if (!key_is_known(&change->key) || change->effect.number < 0)
			continue;
		if (change->takes_passphrase)
			failure_keep(&change->refusal, choose_cost(disk, change));
		change->effect.writes = change->holding.resumed ||
					!keyslot_same_cost(&change->cost, &change->old.kdf) ||
					change->as_random != change->old.is_marked_random;
	}
	return 0;
}

static void withdraw(const struct disk *disk, struct change *change)
{
	change_hold(disk, change, change->holding);
	change->cost = change->old.kdf;
	change->as_random = change->is_by_policy = false;
	change->remark = (struct line){ "" };
	change->remark_option = NULL;
}

/* Why a change is held back for the sake of an unattended unlock. */
enum restraint {
	RESTRAIN_NOTHING,
	RESTRAIN_KEY_FILES,
	RESTRAIN_THOSE_AHEAD,
};

static void restrain(struct disk *disk, enum restraint restraint, int slowed)
{
	FOR_EACH_CHANGE (change, disk) {
		if (!restraint || !change->effect.writes || change->holding.resumed ||
		    change->as_random)
			continue;
		if (change->key.is_unattended && !change->is_by_policy) {
			withdraw(disk, change);
		} else if (restraint == RESTRAIN_THOSE_AHEAD &&
			   audit_keyslot(&disk->now, change->old.number) <
				   audit_keyslot(&disk->now, slowed)) {
			withdraw(disk, change);
			change->remark = line_printf(
				"It is tried before keyslot %d, whose unattended unlock would get "
				"slower. If the boot uses that keyslot, add key-slot=%d to its "
				"line in the crypttab, and run this again.",
				slowed, slowed);
		}
	}
}

static int plan_with(struct disk *disk, enum restraint restraint, int slowed)
{
	struct header header = *disk_start(disk);
	int r = choose_all(disk);

	if (r < 0)
		return r;
	restrain(disk, restraint, slowed);
	order_changes(disk, disk->spec->goal.cost.tolerance);
	FOR_EACH_CHANGE (change, disk) {
		struct question unasked;
		struct journal journal;

		if (!change->effect.writes)
			continue;
		r = rehearse(disk, change, &header, &journal, &unasked);
		if (r < 0 && change->holding.resumed)
			return fail_in(r, "the interrupted write on %s cannot be finished",
				       disk_path(disk));
		if (failure_keep(&change->refusal, r) < 0)
			withdraw(disk, change);
	}
	return audits_after(disk, &header);
}

int planner_plan_all(struct disk *disk)
{
	/* Somebody attends a boot through GRUB, so a longer wait after it is only pointed out. */
	enum restraint last = disk->openers.by_grub ? RESTRAIN_KEY_FILES : RESTRAIN_THOSE_AHEAD;
	int r = plan_with(disk, RESTRAIN_NOTHING, -1);

	for (enum restraint restraint = RESTRAIN_KEY_FILES; r == 0 && restraint <= last;
	     restraint++) {
		const struct change *slowed = order_find_slowed(disk);

		if (slowed)
			r = plan_with(disk, restraint, slowed->old.number);
	}
	if (r < 0)
		disk_leave_as_found(disk);
	return r;
}
