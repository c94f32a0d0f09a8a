// SPDX-License-Identifier: GPL-2.0-or-later
#include "commands/driver.h"

#include "base/activity.h"
#include "base/interrupt.h"
#include "base/message.h"
#include "luks/backups.h"
#include "plan/audits.h"
#include "plan/guards.h"
#include "plan/headers.h"
#include "plan/planner.h"
#include "plan/search.h"
#include "plan/shares.h"
#include "plan/volumes.h"
#include "report/formats.h"
#include "write/write.h"

/* Unless the goal lets the rest go on, a failure of any volume ends the plan. */
static int check_volumes(const struct plan *plan)
{
	if (plan->spec->goal.rules.skips_failures)
		return 0;
	if (plan->gap.code)
		return failure_raise(&plan->gap);
	return plan_failure(plan);
}

/* Refuses what it can before any key is asked for. */
static int read_volumes(struct plan *plan, bool looks_at_system)
{
	const struct write_spec *spec = plan->spec;
	struct result size = { 0 };
	int r = spec->goal.cost.use.in_volume ? search_check_goal(plan) : 0;

	if (r == 0 && spec->backup_directory)
		r = backups_check_directory(spec->backup_directory);
	if (r == 0)
		r = volumes_find(plan, looks_at_system);
	FOR_EACH_DISK (disk, plan) {
		if (r == 0 && !disk->failure.code && !disk->absent)
			failure_keep(&disk->failure, disk_read(disk));
		if (r == 0 && spec->operands.count && disk_is_usable(disk))
			failure_keep(&disk->failure, guard_luks1_options(disk));
	}
	if (r == 0)
		r = check_volumes(plan);
	if (r < 0 && plan->disk_count && !spec->operands.count)
		return fail_and(r, "To go on without that, name the devices.");
	if (r < 0 || spec->goal.rules.skips_failures)
		return r;
	return plan_report_no_cost(plan, &size, search_check_memory(plan, &size));
}

static int plan_volumes(struct plan *plan)
{
	int r = planner_preview(plan);

	FOR_EACH_DISK (disk, plan) {
		if (r == 0 && disk_is_usable(disk) && plan->spec->goal.rules.converts_luks1)
			failure_keep(&disk->failure, headers_plan_conversion(disk));
		if (r == 0 && disk->found.version && !disk->is_left_out)
			r = audits_now(disk);
	}
	if (r < 0)
		return r;
	shares_plan(plan);
	FOR_EACH_DISK (disk, plan) {
		if (disk_is_usable(disk) &&
		    failure_keep(&disk->failure, headers_plan_backup(disk)) < 0)
			disk_leave_as_found(disk);
	}
	plan->writing_ms = plan_writing_ms(plan);
	return check_volumes(plan);
}

static int make_plan(struct plan *plan)
{
	int r = plan_volumes(plan);

	FOR_EACH_DISK (disk, plan)
		if (r < 0 && disk->failure.code && disk->change_count)
			return plan_report_no_cost(plan, &disk->changes->result, r);
	return r;
}

static int carry_out(struct plan *plan, const struct plan_report *report)
{
	const struct write_spec *spec = plan->spec;
	int r = 0;

	if (spec->dry_run || !plan_write_count(plan))
		return 0;
	if (spec->consent.attended)
		r = spec->dialog.confirm(report->question(plan).text);
	if (r < 0)
		return r;
	plan->is_confirmed = true;
	activity_expect(fmax(plan->writing_ms, 0));
	FOR_EACH_DISK (disk, plan)
		if (disk_writes(disk) && check_volumes(plan) == 0)
			write_disk(disk);
	if (interrupt_is_pending() && plan_failure(plan) == 0)
		notice("it was not safe to stop earlier, so the write is complete.");
	return 0;
}

int driver_run(const struct write_command *command, const struct write_spec *given)
{
	struct write_spec spec = *given;
	CLEANUP(plan_free) struct plan plan = { 0 };
	int r;

	spec.goal.rules = command->rules;
	goal_complete_for_write(&spec.goal);
	r = plan_begin(&spec, &plan);
	if (r == 0)
		r = read_volumes(&plan, command->looks_at_system);
	if (r == 0)
		r = command->find_changes(&plan);
	if (r < 0)
		return r;
	command->report->introduce(&plan);
	r = make_plan(&plan);
	if (r == 0)
		r = command->report->show(&plan);
	if (r == 0)
		r = carry_out(&plan, command->report);
	if (r < 0)
		return r;
	if (command->report->is_profile && spec.format->shape == SHAPE_JSON && !plan_failure(&plan))
		timings_complete_profile(&plan.timings);
	return command->report->conclude(&plan);
}
