// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/planner.h"

#include "plan/audits.h"
#include "plan/choose.h"
#include "plan/guards.h"
#include "plan/headers.h"
#include "plan/order.h"
#include "plan/rehearse.h"
#include "plan/resume.h"
#include "plan/search.h"
#include "plan/volumes.h"

struct round {
	bool is_preview;
	struct hold hold;
	struct question question;
};

/*
 * Where the rest of the plan may go on, the change keeps its refusal, and its keyslot its cost. An
 * interrupted write is finished all the same.
 */
static int settle(const struct disk *disk, struct change *change, int r)
{
	if (r == 0 || !disk->spec->goal.rules.skips_failures)
		return r;
	failure_keep(&change->refusal, r);
	change_reset(disk, change);
	change->effect.writes = change->own.resumed;
	return 0;
}

static int rehearse_change(struct disk *disk, struct change *change, struct header *header,
			   struct question *out_question)
{
	struct journal journal;
	int r = rehearse(disk, change, header, &journal, out_question);

	if (r == 0 || settle(disk, change, r) < 0)
		return r;
	if (!change->effect.writes)
		return 0;
	r = rehearse(disk, change, header, &journal, out_question);
	if (r < 0)
		return fail_in(r, "the interrupted write on %s cannot be finished",
			       disk_path(disk));
	return 0;
}

/* A resumed write takes away the other keyslots of its key. */
static bool goes_with_another(const struct disk *disk, const struct change *change)
{
	FOR_EACH_CHANGE (other, disk)
		if (other != change && other->own.resumed &&
		    (change->old.number == other->own.keyslot ||
		     change->old.number == other->own.spare ||
		     other->own.interim & 1U << change->old.number))
			return true;
	return false;
}

/* Until its rehearsal, a change's effect only says whether it is meant to write. */
static int choose(struct disk *disk, struct change *change, const struct round *round)
{
	bool is_picked = !disk->spec->goal.rules.is_for_all_keys;
	int r = 0;

	if (goes_with_another(disk, change)) {
		change->effect.number = -1;
		return 0;
	}
	if (change->key && (is_picked || change_takes_passphrase(disk, change)))
		r = round->is_preview ? choose_best_case(disk, change) : choose_cost(disk, change);
	if (r == 0 && change->operation == OPERATION_ADD_KEY)
		r = resume_add_key(disk, change);
	if (r == 0 && change->operation == OPERATION_ADD_KEY && change->own.opened)
		search_keep(disk->plan, change);
	/* The guards have to know if a new key has a stronger keyslot already. */
	if (r == 0 && change->key && change->operation != OPERATION_RETUNE && !disk->consent.weak)
		r = keys_try_on_stronger(&disk->keys, &disk->volume, change->key, &change->cost);
	change->effect.writes = is_picked || change->own.resumed ||
				!keyslot_same_cost(&change->cost, &change->old.kdf) ||
				change->as_random != change->old.is_marked_random;
	return settle(disk, change, r);
}

/* Leaves the header that the changes would in `out_after`. */
static int choose_and_rehearse(struct disk *disk, struct round *round, struct header *out_after)
{
	int r = 0;

	*out_after = *disk_start(disk);
	disk_leave_as_found(disk);
	FOR_EACH_CHANGE (change, disk)
		if (r == 0)
			r = choose(disk, change, round);
	if (r == 0 && disk->spec->goal.rules.keeps_waits && !round->is_preview)
		order_changes(disk, &round->hold);
	FOR_EACH_CHANGE (change, disk)
		if (r == 0 && change->effect.writes)
			r = rehearse_change(disk, change, out_after, &round->question);
	return r;
}

static int plan_round(struct disk *disk, struct round *round)
{
	const struct goal *goal = &disk->spec->goal;
	struct header after;
	int r = choose_and_rehearse(disk, round, &after);

	if (r == 0 && !audits_time_all(goal))
		r = audits_now(disk);
	if (r == 0)
		r = audits_after(disk, &after);
	FOR_EACH_CHANGE (change, disk)
		if (r == 0 && change->key && !goal->rules.keeps_waits)
			r = guard_wait(disk, change, &round->question);
	return r;
}

static int plan_rounds(struct disk *disk, struct round *round)
{
	int r = plan_round(disk, round);

	while (r == 0 && disk->spec->goal.rules.keeps_waits && order_hold_more(disk, &round->hold))
		r = plan_round(disk, round);
	return r;
}

/* Whether only the doubt about GRUB keeps a keyslot with a known key from LUKS2. */
static bool conversion_needs_answer(const struct disk *disk)
{
	struct line why;

	if (!disk->spec->goal.rules.converts_luks1 || disk->found.version != 1 ||
	    headers_find_obstacle(disk, &why) != OBSTACLE_MAYBE_GRUB)
		return false;
	FOR_EACH_CHANGE (change, disk)
		if (change->key && change_takes_passphrase(disk, change))
			return true;
	return false;
}

static int preview(struct disk *disk, struct round *round)
{
	const struct goal *goal = &disk->spec->goal;
	struct header after;
	int r = 0;

	if (conversion_needs_answer(disk)) {
		round->question = question_about_grub(
			disk, line_printf("Argon2 needs a conversion to LUKS2."));
		return 0;
	}
	/* Under a policy, only an audit tells whether anything changes. */
	if (goal_is_policys(goal) || (goal->rules.skips_failures && !disk->consent.attended))
		return 0;
	r = disk_open(disk);
	if (r == 0)
		r = choose_and_rehearse(disk, round, &after);
	return goal->rules.skips_failures ? 0 : r;
}

/* Repeats a step with each answer. */
static int with_answers(struct disk *disk, bool is_preview)
{
	for (;;) {
		struct round round = { is_preview, .question.kind = QUESTION_NONE };
		int r = is_preview ? preview(disk, &round) : plan_rounds(disk, &round);

		if (!round.question.kind || !disk->consent.attended)
			return r;
		r = disk_ask(disk, &round.question);
		disk_leave_as_found(disk);
		if (r >= 0 && !is_preview)
			r = audits_now(disk);
		if (r < 0)
			return r;
	}
}

/* One "no" answers for all volumes. */
static int ask_about_grub_for_all(struct plan *plan)
{
	const struct question question = {
		QUESTION_GRUB,
		{ "GRUB opens a volume if /boot is on it, and that limits what can change." },
		{ "Does GRUB open any of these volumes?" }
	};
	struct consent for_all = plan->spec->consent;
	size_t count = 0;
	int r;

	FOR_EACH_DISK (disk, plan) {
		struct round round = { .is_preview = true };

		if (disk_is_usable(disk) && openers_are_in_doubt(&disk->openers))
			(void)preview(disk, &round);
		if (round.question.kind == QUESTION_GRUB)
			count++;
	}
	if (count < 2)
		return 0;
	r = plan->spec->dialog.ask(&question, &for_all);
	FOR_EACH_DISK (disk, plan)
		if (r == 0 && disk_is_usable(disk) && openers_are_in_doubt(&disk->openers))
			disk_take_consent(disk, &for_all);
	return MIN(r, 0);
}

int planner_preview(struct plan *plan)
{
	int r = plan->spec->consent.attended ? ask_about_grub_for_all(plan) : 0;

	FOR_EACH_DISK (disk, plan) {
		if (r < 0 || !disk_is_usable(disk))
			continue;
		if (failure_keep(&disk->failure, with_answers(disk, true)) < 0)
			return disk_raise_failure(disk);
		disk_leave_as_found(disk);
	}
	return r;
}

int planner_plan(struct disk *disk)
{
	int r = with_answers(disk, false);

	if (r < 0 && disk->spec->goal.rules.skips_failures)
		disk_leave_as_found(disk);
	return r;
}
