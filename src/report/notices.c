// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/notices.h"

#include "base/message.h"
#include "base/units.h"
#include "kdf/strength.h"
#include "system/survey.h"

void notice_machine(const struct machine *machine)
{
	if (machine->on_battery)
		notice("this machine is on battery and may be slower than at boot, which would "
		       "make the key weaker. Plug it in.");
	if (*machine->saving_power.text)
		notice("%s holds the CPU back, which may make the key weaker. Choose a balanced or "
		       "performance setting.",
		       machine->saving_power.text);
	if (*machine->unknown.text)
		notice("not checked, for lack of their files in /proc or /sys: %s.",
		       machine->unknown.text);
}

void notice_disturbance(const struct report *report, unsigned int disturbance)
{
	/* Causes come in groups, and the first of these explains the rest. */
	static const struct {
		enum disturbance kind;
		const char *cause, *remedy;
	} causes[DISTURBANCE_KINDS] = {
		{ DISTURBED_BY_QUOTA, "a cgroup's CPU quota slowed the runs", "without the quota" },
		{ DISTURBED_BY_AFFINITY, "the KDF had fewer CPUs than threads",
		  "with all CPUs allowed" },
		{ DISTURBED_BY_LOAD, "other programs were using the CPUs",
		  "when the machine is idle" },
		{ DISTURBED_BY_STEAL, "the hypervisor took CPU time away",
		  "when the host is quieter" },
		{ DISTURBED_BY_STALLS, "the runs were kept waiting",
		  "without swapping or a CPU limit" },
		{ DISTURBED_BY_CORES, "the runs had other cores than an unlock has",
		  "when idle, with all CPUs allowed" },
		{ DISTURBED_BY_SPREAD, "the machine's speed kept changing",
		  "with a long --max-time" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
		if (!(disturbance & causes[i].kind))
			continue;
		if (report->profile_machine)
			notice("the profile is less exact: %s. Make it again %s.", causes[i].cause,
			       causes[i].remedy);
		else
			notice("the times are less exact: %s. For better ones, measure again %s.",
			       causes[i].cause, causes[i].remedy);
		return;
	}
}

static void notice_adjustments(const struct result *result)
{
	const struct cell *cell = &result->cell;

	if (cell->size_limit && !cell->auto_memory)
		notice("using %s, %s, instead of the default 1 GiB.",
		       format_size(cell->asked_memory_kib).text, cell->size_limit);
	if (cell->auto_memory && *result->reason.text)
		notice("--mem auto chose %s: %s.", format_size(result->cost.memory_kib).text,
		       result->reason.text);
	else if (result->adjusted_memory)
		notice("using %s instead of %s%s: %s.", format_size(result->cost.memory_kib).text,
		       cell->default_memory ? "the default " : "",
		       format_size(cell->asked_memory_kib).text, result->reason.text);
	else if (cell->asked_memory_kib && result->cost.memory_kib != cell->asked_memory_kib &&
		 cell->relied_on)
		notice("%s has no step at %s; the nearest is %s.", cell->kdf->name,
		       format_size(cell->asked_memory_kib).text,
		       format_size(result->cost.memory_kib).text);
	if (result->adjusted_time)
		notice("%s takes %s at the %s, instead of the %starget of %s.",
		       kdf_describe(cell->kdf, &result->cost).text,
		       format_time(result->predicted_ms).text,
		       result->cost.t_cost > result->least.t_cost ? "published minimum"
								  : "least cost",
		       cell->default_target ? "default " : "", format_time(cell->target_ms).text);
	if (result->profile && cell->relied_on)
		notice("the cost is for the machine in %s%s.", result->profile,
		       result->interpolated ? ", interpolated between two sizes" : "");
	if (result->status == STATUS_COARSE && cell->relied_on)
		notice("no cost is within the tolerance of %s; the wait is %s with %s.",
		       format_time(cell->target_ms).text, format_time(result->predicted_ms).text,
		       kdf_describe_t_cost(cell->kdf->family, result->cost.t_cost).text);
}

static struct line weakness(const struct result *result)
{
	const struct kdf *kdf = result->cell.kdf;
	const char *minimum = strength_missed_minimum(kdf->family, kdf->hash, &result->cost);

	if (!minimum || !result_has_cost(result) || result->random_key)
		return (struct line){ "" };
	return line_printf("%s is below the published minimum (OWASP: %s).",
			   kdf_describe(kdf, &result->cost).text, minimum);
}

/* Neighbouring cells often have the same thing to say. */
static void notice_unless_repeated(const struct line *text, struct line *last)
{
	if (!*text->text || text_equal(text->text, last->text))
		return;
	notice("%s", text->text);
	*last = *text;
}

static struct line describe_slowdown(const struct model *model)
{
	const struct slowdown *slowdown = &model->slowdown;
	struct label grub = grub_name(slowdown->grub_version);

	if (slowdown->source == SLOWDOWN_GIVEN)
		return line_printf("times are multiplied by --slowdown %g%s%s.", slowdown->factor,
				   model->profile ? ", as recorded in " : "", model->profile ?: "");
	if (slowdown->source == SLOWDOWN_MEASURED)
		return line_printf(
			"times of %s are for %s, from grub-fstest: %.2g times as long as in %s.",
			model->kdf->name, grub.text, slowdown->factor, model->kdf->library->name);
	return line_printf(
		"times of %s are an estimate for %s: %.2g times as long as in %s, and likely from "
		"%.2g to %.2g times. To be sure, time one boot and give the factor as --slowdown.",
		model->kdf->name, grub.text, slowdown->factor, model->kdf->library->name,
		slowdown->factor * slowdown->low, slowdown->factor * slowdown->high);
}

static void notice_slowdowns(const struct report *report)
{
	FOR_EACH (model, report->models, report->model_count) {
		bool is_new = model->slowdown.source &&
			      !(report->slowdown && model->slowdown.source == SLOWDOWN_GIVEN);

		for (const struct model *earlier = report->models; is_new && earlier < model;
		     earlier++)
			is_new = !earlier->slowdown.source ||
				 !text_equal(describe_slowdown(earlier).text,
					     describe_slowdown(model).text);
		if (is_new)
			notice("%s", describe_slowdown(model).text);
	}
	if (report->slowdown)
		notice("times are multiplied by --slowdown %g.", report->slowdown);
}

void notice_system(const struct system *system, bool names_volume)
{
	/* Most users cannot read all of /boot, and that is nothing to an image file. */
	if (system->root.problem_count &&
	    (names_volume || system->root_was_named || geteuid() == 0))
		notice("%s.", system_problem(system).text);
}

void notice_boot(const struct system *system, const struct volume_boot *boot)
{
	struct line facts[BOOT_FACTS_MAX];
	size_t count = boot_facts(boot, FACTS_UNUSUAL, facts);

	notice_system(system, boot->named);
	if (!boot->named && system->root_was_named)
		notice("the configuration in %s/ does not name this volume.",
		       system->root.directory.text);
	for (size_t i = 0; i < count; i++)
		notice("%s", facts[i].text);
}

void notice_opener(const struct report *report, bool uses_argon2)
{
	notice_slowdowns(report);
	if (*report->foreign_architecture && report->model_count)
		notice("the system is for %s, but the times and the threads are this machine's. A "
		       "--profile that was measured on that one gives its own.",
		       report->foreign_architecture);
	if (!report->is_for_unknown_grub)
		return;
	if (uses_argon2)
		notice("GRUB 2.06 and 2.12 open only PBKDF2 keyslots; Argon2 needs 2.14. Its "
		       "memory ceiling depends on the firmware, and 1 GiB has failed as a wrong "
		       "passphrase. Keep a PBKDF2 keyslot until it boots.");
	else
		notice("GRUB opens PBKDF2 keyslots of LUKS2 from version 2.06, and Argon2 only "
		       "from 2.14.");
}

void notice_results(const struct report *report, bool has_footnotes)
{
	const struct result *results = report->results;
	unsigned int disturbance = 0;
	struct line last = { "" };
	bool uses_argon2 = false;

	FOR_EACH (result, results, report->result_count) {
		struct line text = { "" };

		if (report->result_count == 1)
			text = weakness(result);
		else if (result->status >= STATUS_NO_MEMORY && !has_footnotes)
			text = result_why_no_cost(result);
		if (result_has_cost(result))
			notice_adjustments(result);
		notice_unless_repeated(&text, &last);
		disturbance |= result->disturbance;
		uses_argon2 |= result->cell.kdf->memory == MEMORY_KIB;
	}
	notice_opener(report, uses_argon2);
	notice_disturbance(report, disturbance);
}
