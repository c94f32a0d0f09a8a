// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/activity.h"
#include "base/interrupt.h"
#include "base/message.h"
#include "commands/writes.h"
#include "plan/audits.h"
#include "plan/headers.h"
#include "plan/keys.h"
#include "plan/planner.h"
#include "plan/search.h"
#include "plan/shares.h"
#include "plan/volumes.h"
#include "report/advice.h"
#include "report/notices.h"
#include "report/plan.h"
#include "write/write.h"

static int find_volumes_and_keys(struct plan *plan)
{
	const struct write_spec *spec = plan->spec;
	int r = search_check_goal(plan);

	if (r == 0 && spec->backup_directory)
		r = headers_check_directory(spec->backup_directory);
	if (r == 0)
		r = keys_read_files(plan);
	if (r == 0)
		r = volumes_find(plan);
	if (r < 0)
		return r;
	FOR_EACH_DISK (disk, plan)
		if (disk_is_usable(disk))
			failure_keep(&disk->failure, disk_survey(disk));
	if (spec->operands.count)
		notice_system(spec->timing.system, plan->disks->boot.named);
	if (plan->gap.code)
		notice("%s", text_sentence(plan->gap.message).text);
	return keys_match(plan);
}

static int make_plan(struct plan *plan)
{
	int r = planner_ask_about_grub(plan);

	if (r < 0)
		return r;
	if (plan->disk_count && plan->timings.source.is_this_one)
		notice_machine(&plan->timings.machine);
	FOR_EACH_DISK (disk, plan) {
		if (disk_is_usable(disk))
			failure_keep(&disk->failure, headers_plan_conversion(disk));
		if (disk->found.version && audits_now(disk) < 0)
			return -ENOMEM;
	}
	shares_plan(plan);
	FOR_EACH_DISK (disk, plan) {
		if (disk_is_usable(disk))
			failure_keep(&disk->failure, headers_plan_backup(disk));
		if (disk->failure.code)
			disk_leave_as_found(disk);
	}
	plan->writing_ms = plan_writing_ms(plan);
	return 0;
}

static void say_what_times_mean(struct plan *plan)
{
	unsigned int disturbance = 0;
	struct report report;

	plan->timings.spec = plan->spec->timing;
	report = report_of(&plan->timings, NULL, 0, 0);
	report.is_for_unknown_grub = false;
	FOR_EACH_DISK (disk, plan)
		FOR_EACH_CHANGE (change, disk)
			if (change->effect.writes)
				disturbance |= change->result.disturbance;
	notice_opener(&report, false);
	notice_disturbance(&report, disturbance);
}

/* A volume's failure is said once: with the plan if it is known by then, or else at the end. */
static void say_failures(const struct plan *plan)
{
	output_push();
	FOR_EACH_DISK (disk, plan) {
		const struct failure *failure = &disk->failure;

		if (!failure->code || failure->code == -EINTR || disk->failure_was_said)
			continue;
		if (strstr(failure->message, disk_path(disk)))
			notice("%s", failure->message);
		else
			notice("%s: %s", disk_path(disk), failure->message);
		disk->failure_was_said = true;
	}
}

/* What is reported is what the device holds now. */
static void write_and_audit(struct disk *disk)
{
	int r;

	failure_keep(&disk->failure, write_disk(disk));
	FOR_EACH_CHANGE (change, disk) {
		if (change->action || (change->effect.number < 0 && !disk->failure.code))
			continue;
		change->as_random &= !change->effect.writes;
		/* A keyslot that was to go may have gone, and its number be another's by now. */
		if (change->effect.number >= 0 || !disk_change(disk, AFTER, change->old.number))
			change->effect.number = change->old.number;
	}
	r = disk_open(disk);
	if (r == 0)
		r = audits_after(disk, volume_header(&disk->volume));
	failure_keep(&disk->failure, r);
	volume_close(&disk->volume);
}

static int carry_out(struct plan *plan)
{
	const struct write_spec *spec = plan->spec;
	bool is_text = spec->format->shape == SHAPE_TEXT, writes;
	size_t count = 0;
	int r = 0;

	FOR_EACH_DISK (disk, plan)
		count += disk_writes(disk);
	writes = count && !spec->dry_run;
	say_what_times_mean(plan);
	if (!writes && is_text)
		plan_write_text(stdout, plan);
	else if (count)
		r = plan_show(plan);
	say_failures(plan);
	plan_notice_easy_keys(plan);
	if (r == 0 && writes && spec->consent.attended)
		r = spec->dialog.confirm(
			label_printf("Upgrade %zu volume%s?", count, text_plural(count)).text);
	if (r < 0)
		return r;
	plan->is_confirmed = writes;
	activity_expect(fmax(plan->writing_ms, 0));
	FOR_EACH_DISK (disk, plan)
		if (writes && disk_writes(disk))
			write_and_audit(disk);
	if (!is_text)
		plan_write_document(plan);
	else if (writes)
		plan_write_outcome(stdout, plan);
	say_failures(plan);
	return 0;
}

struct tally {
	size_t failed, refused, weak, outside, errors;
	struct failure failure, refusal; /* the first of each */
};

static void add_to_tally(const struct disk *disk, struct tally *tally)
{
	const struct audited_device *after = disk_after(disk);

	if (disk->failure.code && !tally->failed++)
		tally->failure = disk->failure;
	FOR_EACH_CHANGE (change, disk) {
		if (change->refusal.code && !tally->refused++)
			tally->refusal = change->refusal;
		tally->weak += change_remains_weak(disk, change);
		tally->outside += change_remains_outside(disk, change);
	}
	FOR_EACH (finding, after->findings, after->finding_count)
		tally->errors += finding_is_error(finding->kind);
}

static struct label remain(size_t count, const char *noun)
{
	return label_printf("%zu %s%s", count, noun, count == 1 ? " remains" : "s remain");
}

static int check_remains(const struct plan *plan, const struct tally *tally)
{
	const char *option = advice_option(plan);

	if (tally->weak)
		return fail_without(option, -EUCLEAN, "%s",
				    remain(tally->weak, "weak keyslot").text);
	if (tally->outside)
		return fail_without(option, -EUCLEAN, "%s outside the policy",
				    remain(tally->outside, "keyslot").text);
	if (tally->errors && option)
		return fail_without(option, -EUCLEAN, "%s. With %s, an upgrade can do more.",
				    remain(tally->errors, "error").text, option);
	if (tally->errors)
		return fail(-EUCLEAN, "%s, which this upgrade could not mend",
			    remain(tally->errors, "error").text);
	return 0;
}

static int conclude(const struct plan *plan)
{
	struct tally tally = { 0 };
	int r;

	FOR_EACH_DISK (disk, plan)
		add_to_tally(disk, &tally);
	if (tally.failed && interrupt_is_pending())
		return fail(-EINTR, "the upgrade was stopped by a signal, and no key is lost. Run "
				    "the same command again to finish.");
	if (tally.failed)
		return fail_without(tally.failure.option, tally.failure.code,
				    "%zu of %zu volumes could not be upgraded", tally.failed,
				    plan->disk_count);
	if (plan->gap.code)
		return fail(plan->gap.code, "the system may have more volumes than could be read");
	if (tally.refused)
		return fail_without(tally.refusal.option, tally.refusal.code,
				    "the change of %zu keyslot%s was refused, and %s",
				    tally.refused, text_plural(tally.refused),
				    remain(tally.weak, "weak one").text);
	r = keys_check_given(plan);
	if (r < 0)
		return r;
	return check_remains(plan, &tally);
}

int command_upgrade(const struct write_spec *spec)
{
	CLEANUP(plan_free) struct plan plan = { 0 };
	int r = plan_begin(spec, &plan);

	if (r == 0)
		r = find_volumes_and_keys(&plan);
	if (r == 0)
		r = make_plan(&plan);
	if (r == 0)
		r = carry_out(&plan);
	if (r < 0)
		return r;
	return conclude(&plan);
}
