// SPDX-License-Identifier: GPL-2.0-or-later
#include "commands/one_keyslot.h"

#include "audit/attack.h"
#include "base/activity.h"
#include "base/array.h"
#include "base/interrupt.h"
#include "base/message.h"
#include "commands/calibrate.h"
#include "plan/guards.h"
#include "plan/planner.h"
#include "plan/search.h"
#include "plan/volumes.h"
#include "report/notices.h"
#include "report/plan.h"
#include "write/write.h"

static void notice_result(const struct plan *plan)
{
	struct report report = report_of(&plan->timings, &plan->disks->changes->result, 1, 1);

	notice_results(&report);
}

/* A calibration that gave no cost to write is reported too. `r` is the latest failure. */
static int report_failure(struct plan *plan, int r)
{
	const struct result *result = &plan->disks->changes->result;
	struct failure failure = { 0 };

	failure_keep(&failure, r);
	if (result->cell.kdf && result_check(result) < 0) {
		notice_result(plan);
		if (plan->spec->format->explains_failure)
			calibrate_report(plan->spec->format, &plan->timings, result, 1, 1);
	}
	return failure_raise(&failure);
}

int one_keyslot_open(const struct write_spec *spec, enum operation operation, struct plan *out)
{
	struct disk *disk;
	int r = plan_begin(spec, out);

	if (r == 0 && operation != OPERATION_REMOVE_KEY)
		r = search_check_goal(out);
	if (r == 0)
		r = volumes_find(out);
	if (r < 0)
		return r;
	disk = out->disks;
	if (!ARRAY_APPEND(disk->changes, disk->change_count))
		return -ENOMEM;
	*disk->changes = (struct change){ operation, .holding = { .keyslot = -1, .spare = -1 } };
	r = failure_raise(&disk->failure);
	if (r == 0 && spec->backup_file)
		r = path_printf(&disk->backup, "%s", spec->backup_file);
	if (r == 0)
		r = disk_lock(disk);
	if (r == 0)
		r = disk_read(disk);
	if (r == 0)
		r = guard_luks1_options(disk);
	if (r == 0)
		r = search_check_memory(out, disk->changes);
	return r < 0 ? report_failure(out, r) : 0;
}

static void say_what_opens(const struct disk *disk)
{
	const struct cost_spec *cost = &disk->spec->goal.cost;

	notice_boot(disk->spec->timing.system, &disk->boot);
	if (disk->boot.grub == GRUB_OPENS && !disk->openers.by_grub)
		notice("--unlocker host overrides that, so the keyslot is not checked for GRUB.");
	if (cost->t_cost.count || disk->spec->goal.random_key ||
	    (disk->changes->operation == OPERATION_CHANGE_KEY && !cost->target_ms.count))
		return;
	if (disk->found.version == 1 && openers_are_in_doubt(&disk->openers))
		notice("the times are Linux's. If GRUB opens this volume, add --unlocker grub: it "
		       "takes up to twelve times as long.");
	if (disk->plan->timings.source.is_this_one)
		notice_machine(&disk->plan->timings.machine);
}

static int show(const struct disk *disk)
{
	struct change *change = disk->changes;
	const struct failure *untimed = &audit_stage(&disk->after, change->opener->kind)->untimed;

	change->result.random_key = change->as_random;
	notice_result(disk->plan);
	if (untimed->code)
		notice("%s", text_sentence(untimed->message).text);
	if (*change->remark.text && !goal_is_policys(&disk->spec->goal))
		notice("keyslot %d does not get the cost that was found. %s", change->old.number,
		       change->remark.text);
	return change->effect.writes ? plan_show(disk->plan) : 0;
}

static int carry_out(struct disk *disk)
{
	const struct change *change = disk->changes;
	int r = 0;

	if (disk->consent.attended)
		r = disk->spec->dialog.confirm(line_printf("Write keyslot %d of %s?",
							   change->effect.number,
							   disk->volume.device.path)
						       .text);
	if (r < 0)
		return r;
	activity_expect(2 * fmax(change->result.predicted_ms, 0));
	r = write_disk(disk);
	if (r == 0 && interrupt_is_pending())
		notice("it was not safe to stop earlier, so the write is complete.");
	return r;
}

static void report(const struct disk *disk)
{
	struct change *change = disk->changes;
	const struct audited_device *after = audit_stage(&disk->after, change->opener->kind);
	const struct audited_keyslot *own = audit_keyslot(after, change->effect.number);
	struct result result = change->result;
	double own_ms = result.predicted_ms;

	if (!change->action) {
		change->action = change->effect.writes ? "dry-run" : "unchanged";
		change->measured_ms = volume_unlock_ms(&disk->volume, &own->keyslot);
	}
	if (isnan(own_ms))
		result.cost.output_length = change->cost.cost.output_length;
	if (isnan(own_ms) && timings_are_of_this_machine(&disk->plan->timings))
		own_ms = change->measured_ms;
	result.action = change->action;
	result.path = disk_path(disk);
	result.keyslot = change->effect.number;
	result.measured_ms = change->measured_ms;
	result.cumulative_ms = own->ahead_ms + own_ms;
	if (change_replaced(change) && !change->as_random)
		result.previous_guesses_per_s = attack_rounded_guesses_per_s(&change->old.kdf);
	if (*plan_explain_measured(disk->plan, change).text)
		notice("%s", plan_explain_measured(disk->plan, change).text);
	calibrate_report(disk->spec->format, &disk->plan->timings, &result, 1, 1);
}

int one_keyslot_finish(struct plan *plan)
{
	struct disk *disk = plan->disks;
	struct change *change = disk->changes;
	int r = guard_holding(&disk->found, change);

	change->key = key_describe(disk, &disk->volume.passphrase);
	change->takes_passphrase =
		change_replaced(change) && key_belies_mark(disk, &change->key, &change->old);
	if (r == 0 && plan->spec->goal.random_key)
		r = guard_random_key(&disk->volume.passphrase);
	if (r < 0)
		return r;
	say_what_opens(disk);
	r = planner_plan_one(disk);
	if (r < 0)
		return report_failure(plan, r);
	r = show(disk);
	plan_notice_easy_keys(plan);
	if (r == 0 && change->effect.writes && !plan->spec->dry_run)
		r = carry_out(disk);
	if (r < 0)
		return r;
	report(disk);
	if (*change->remark.text && goal_is_policys(&plan->spec->goal))
		return fail_without(change->remark_option, -EUCLEAN,
				    "the keyslot remains outside the policy. %s",
				    change->remark.text);
	return 0;
}
