// SPDX-License-Identifier: GPL-2.0-or-later
/* The report on keyslots that the user has picked, each with its calibration's result. */
#include "audit/attack.h"
#include "base/message.h"
#include "report/notices.h"
#include "report/plan.h"

/* Then the plan's tables say what opens each, and every line has to name its volume. */
static bool is_for_several(const struct plan *plan)
{
	size_t count = 0;

	FOR_EACH_DISK (disk, plan)
		count += disk->change_count;
	return count > 1 || plan->spec->operands.count != 1;
}

static void introduce_disk(const struct disk *disk)
{
	const struct goal *goal = &disk->spec->goal;
	const struct cost_spec *cost = &goal->cost;

	if (!is_for_several(disk->plan))
		notice_boot(disk->spec->timing.system, &disk->boot);
	if (disk->openers.verdict == GRUB_OPENS && !disk->openers.by_grub)
		notice("--unlocker host overrides that, so the keyslot is not checked for GRUB.");
	if (cost->t_cost.count || goal->random_key ||
	    (goal->rules.keeps_cost && !cost->target_ms.count))
		return;
	if (disk->found.version == 1 && openers_are_in_doubt(&disk->openers))
		notice("the times are Linux's. If GRUB opens this volume, add --unlocker grub: it "
		       "takes up to twelve times as long.");
	if (disk->plan->timings.source.is_this_one)
		notice_machine(&disk->plan->timings.machine);
}

static void name_what_keeps_old(const struct disk *disk)
{
	const struct key *old = keys_row_of(&disk->keys, disk->plan->old_key);
	uint32_t own = disk->change_count ? disk->changes->own.opened : 0;

	if (disk->absent)
		notice("%s is absent, and may keep the old passphrase.",
		       *disk->boot.volume.name.text ? disk->boot.volume.name.text : "a volume");
	else if (disk->failure.code && disk->failure.code != -EPERM)
		notice("another volume may keep the old passphrase, and could not be tried: %s",
		       text_sentence(disk->failure.message).text);
	else if (disk->failure.code && !disk->spec->operands.count && !old->opens)
		notice("the old passphrase does not open %s, which stays as it is.",
		       disk_path(disk));
	for (int number = 0; old && number < KEYSLOTS_MAX; number++) {
		if (old->untried & ~own & 1U << number)
			notice("keyslot %d of %s may have the old passphrase too, but takes too "
			       "much memory or time to try.",
			       number, disk_path(disk));
		if (old->opens & ~own & 1U << number)
			notice("the old passphrase also opens keyslot %d of %s, and will go on "
			       "doing so.",
			       number, disk_path(disk));
	}
}

static void introduce(const struct plan *plan)
{
	if (is_for_several(plan))
		notice_system(plan->spec->timing.system, true);
	FOR_EACH_DISK (disk, plan)
		if (disk_is_usable(disk))
			introduce_disk(disk);
	FOR_EACH_DISK (disk, plan)
		if (plan->old_key)
			name_what_keeps_old(disk);
}

static void explain(const struct disk *disk, struct change *change)
{
	const struct failure *untimed = &audit_stage(&disk->after, change->opener->kind)->untimed;
	struct report report;

	opener_aim(change->opener, &disk->plan->timings);
	change->result.random_key = change->as_random;
	report = report_of(&disk->plan->timings, &change->result, 1, 1);
	/* Every GRUB opens LUKS1. */
	report.is_for_unknown_grub &= disk->found.version != 1;
	if (!is_for_several(disk->plan) || !keyslot_same_cost(&change->cost, &change->old.kdf))
		notice_results(&report, false);
	if (untimed->code)
		notice("%s", text_sentence(untimed->message).text);
	if (*change->remark.text && !goal_is_policys(&disk->spec->goal))
		notice("keyslot %d does not get the cost that was found. %s", change->old.number,
		       change->remark.text);
}

static int show(struct plan *plan)
{
	int r;

	FOR_EACH_DISK (disk, plan)
		FOR_EACH_CHANGE (change, disk)
			explain(disk, change);
	r = plan_show(plan, BY_KEYSLOT);
	plan_notice_easy_keys(plan);
	return r;
}

static struct line question(const struct plan *plan)
{
	FOR_EACH_DISK (disk, plan)
		if (disk_writes(disk) && plan_write_count(plan) == 1)
			return line_printf("Write keyslot %d of %s?", disk->changes->effect.number,
					   disk->boot.location.header_path.text);
	return line_printf("Write to these %zu volumes?", plan_write_count(plan));
}

/* People get their line at once, and programs the result. */
static struct result describe(const struct disk *disk, struct change *change)
{
	const struct audited_device *after = audit_stage(&disk->after, change->opener->kind);
	const struct audited_keyslot *own = audit_keyslot(after, change->effect.number);
	struct result result = change->result;
	double own_ms = result.predicted_ms;

	if (!change->was_written && change->old.number >= 0 && !change->effect.derives)
		change->measured_ms = disk->keys.ms[change->old.number] ?: NAN;
	if (isnan(own_ms))
		result.cost.output_length = change->cost.cost.output_length;
	if (isnan(own_ms) && timings_are_of_this_machine(&disk->plan->timings))
		own_ms = change->measured_ms;
	result.action = plan_action(disk, change);
	result.path = disk_path(disk);
	result.keyslot = change->effect.number;
	result.measured_ms = change->measured_ms;
	result.cumulative_ms = own->ahead_ms + own_ms;
	if (change_replaced(change) && !change->as_random)
		result.previous_guesses_per_s = attack_rounded_guesses_per_s(&change->old.kdf);
	if (format_is_for_people(disk->spec->format))
		plan_write_change(stdout, disk, change);
	else if (*plan_explain_measured(disk->plan, change).text)
		notice("%s", plan_explain_measured(disk->plan, change).text);
	return result;
}

static int check_policy(const struct plan *plan)
{
	FOR_EACH_DISK (disk, plan)
		FOR_EACH_CHANGE (change, disk)
			if (*change->remark.text && goal_is_policys(&plan->spec->goal))
				return fail_without(change->remark_option, -EUCLEAN,
						    "the keyslot remains outside the policy. %s",
						    change->remark.text);
	return 0;
}

/* After a failure, the results are those of the volumes that were done by then. */
static int conclude(struct plan *plan)
{
	CLEANUP(free_pointer) struct result *results = calloc(plan->disk_count, sizeof(*results));
	struct report report;
	size_t count = 0;
	int r;

	if (!results)
		return fail_no_memory();
	FOR_EACH_DISK (disk, plan)
		FOR_EACH_CHANGE (change, disk)
			if (change->was_written || !change->effect.writes || plan->spec->dry_run)
				results[count++] = describe(disk, change);
	report = report_of(&plan->timings, results, count, 1);
	if (count && !format_is_for_people(plan->spec->format))
		format_write(plan->spec->format, &report);
	r = plan_failure(plan);
	if (r < 0 && plan->old_key && is_for_several(plan))
		return fail_and(r, "%zu of the volumes %s the new passphrase so far.", count,
				count == 1 ? "has" : "have");
	if (r < 0)
		return r;
	if (plan->unused_keys.code)
		return failure_raise(&plan->unused_keys);
	return check_policy(plan);
}

const struct plan_report keyslot_report = { introduce, show, question, conclude,
					    .is_profile = true };

int plan_report_no_cost(const struct plan *plan, const struct result *result, int code)
{
	const struct report report = report_of(&plan->timings, result, 1, 1);
	struct failure failure = { 0 };

	if (failure_keep(&failure, code) < 0 && result->cell.kdf && result_check(result) < 0) {
		notice_results(&report, false);
		if (plan->spec->format->explains_failure)
			format_write(plan->spec->format, &report);
	}
	return failure_raise(&failure);
}
