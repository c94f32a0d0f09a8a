// SPDX-License-Identifier: GPL-2.0-or-later
/* The report on all keyslots of the volumes, which ends with what remains to be done. */
#include "base/interrupt.h"
#include "base/message.h"
#include "report/advice.h"
#include "report/notices.h"
#include "report/plan.h"

static void introduce(const struct plan *plan)
{
	if (plan->spec->operands.count)
		notice_system(plan->spec->timing.system, plan->disks->boot.named);
	if (plan->gap.code)
		notice("%s", text_sentence(plan->gap.message).text);
	if (plan->disk_count && plan->timings.source.is_this_one)
		notice_machine(&plan->timings.machine);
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

static int show(struct plan *plan)
{
	int r;

	say_what_times_mean(plan);
	r = plan_show(plan, BY_VOLUME);
	say_failures(plan);
	plan_notice_easy_keys(plan);
	return r;
}

static struct line question(const struct plan *plan)
{
	size_t count = plan_write_count(plan);

	return line_printf("Upgrade %zu volume%s?", count, text_plural(count));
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

static int conclude(struct plan *plan)
{
	struct tally tally = { 0 };

	if (plan->spec->format->shape != SHAPE_TEXT)
		plan_write_document(plan);
	else if (plan->is_confirmed)
		plan_write_outcome(stdout, plan);
	say_failures(plan);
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
	if (plan->unused_keys.code)
		return failure_raise(&plan->unused_keys);
	return check_remains(plan, &tally);
}

const struct plan_report volume_report = { introduce, show, question, conclude,
					   .is_profile = false };
