// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/explain.h"

#include <math.h>

#include "base/message.h"
#include "cli/commands.h"
#include "cli/progress.h"
#include "kdf/strength.h"

#define RANGE_FACTOR_MAX 2

void explain_machine(const struct timings *timings)
{
	const struct machine *machine = &timings->machine;

	if (timings->profiles.count)
		return;
	if (machine->on_battery)
		notice("this machine is on battery and may be slower than at boot, which would "
		       "make the key\n"
		       "weaker. Plug it in.");
	if (*machine->saving_power.text)
		notice("%s holds the CPU back, which may make the key weaker.\n"
		       "Choose a balanced or performance setting.",
		       machine->saving_power.text);
	if (*machine->unknown.text)
		notice("not checked, for lack of their files in /proc or /sys: %s.",
		       machine->unknown.text);
}

void explain_disturbance(unsigned int disturbance)
{
	static const char *const causes[DISTURBANCE_KINDS][2] = {
		{ "other processes competed for the CPUs", "Stop them" },
		{ "the hypervisor took CPU time away (steal)", "Measure when the host is quieter" },
		{ "a cgroup CPU quota throttled the threads", "Lift the quota" },
		{ "the affinity mask has fewer CPUs than the KDF has threads", "Widen the mask" },
		{ "the runs were stalled", "Check for swapping or a hidden CPU limit" },
		{ "the machine's speed varied widely", "Allow more --max-time or use --verify" },
	};

	for (unsigned int i = 0; i < DISTURBANCE_KINDS; i++)
		if (disturbance & 1U << i)
			notice("disturbed: %s%s.\n%s for a more exact answer.", causes[i][0],
			       1U << i == DISTURBED_BY_SPREAD
				       ? ""
				       : "; idle times were derived from CPU time",
			       causes[i][1]);
}

static struct line why_no_cost(const struct result *result)
{
	struct line text = line_printf("%s.", result->reason.text);
	bool too_slow = result->status == STATUS_UNREACHABLE && isnan(result->below.ms);

	if (result->status == STATUS_NO_MEMORY)
		line_append(&text, "\nAsk for less with --mem, or let --min-mem lower it.");
	if (too_slow && result->suggested_memory_kib)
		line_append(&text,
			    "\nUse --allow-slower, or --min-mem to let it use less memory (about "
			    "%s would do).",
			    format_size(result->suggested_memory_kib).text);
	else if (too_slow)
		line_append(&text, "\nUse --allow-slower, or a longer --target.");
	return text;
}

static void explain_adjustments(const struct options *options, const struct result *result)
{
	const struct cell *cell = &result->cell;
	bool default_memory = !options->memory_kib.count && !options->m_cost.count;

	if (result->adjusted_memory)
		notice("using %s instead of %s%s: %s.", format_size(result->cost.memory_kib).text,
		       default_memory ? "the default " : "",
		       format_size(cell->asked_memory_kib).text, result->reason.text);
	else if (cell->asked_memory_kib && result->cost.memory_kib != cell->asked_memory_kib &&
		 options->format->for_programs)
		notice("%s has no step at %s; the nearest is %s.", cell->kdf->name,
		       format_size(cell->asked_memory_kib).text,
		       format_size(result->cost.memory_kib).text);
	if (result->adjusted_time)
		notice("%s takes %s at the least cost, instead of the %starget of %s.",
		       kdf_describe(cell->kdf, &result->cost).text,
		       format_time(result->predicted_ms).text,
		       options->target_ms.count ? "" : "default ",
		       format_time(cell->target_ms).text);
	if (result->profile && (options->format->for_programs || (options->command->bit & WRITES)))
		notice("the cost is for the machine in %s%s.", result->profile,
		       result->interpolated ? ", interpolated between two sizes" : "");
	if (result->status == STATUS_COARSE && options->format->for_programs)
		notice("no t_cost is within the tolerance of %s; t=%u takes %s.",
		       format_time(cell->target_ms).text, result->cost.t_cost,
		       format_time(result->predicted_ms).text);
}

static struct line weakness(const struct result *result)
{
	const struct kdf *kdf = result->cell.kdf;
	const char *minimum = strength_missed_minimum(kdf->family, kdf->hash, &result->cost);

	if (!minimum || !result_has_cost(result))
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

void explain_results(const struct options *options, const struct result *results, size_t count)
{
	unsigned int disturbance = 0;
	struct line last = { "" };
	bool uses_argon2 = false;

	for (const struct result *result = results; result < results + count; result++) {
		struct line text = !result_has_cost(result) && count > 1 ? why_no_cost(result)
									 : weakness(result);

		if (result_has_cost(result))
			explain_adjustments(options, result);
		notice_unless_repeated(&text, &last);
		disturbance |= result->disturbance;
		uses_argon2 |= result->cell.kdf->memory == MEMORY_KIB;
	}
	unlocker_explain(options, uses_argon2);
	explain_disturbance(disturbance);
}

struct report explain_new_report(struct timings *timings, struct model *digest)
{
	const struct options *options = timings->options;
	struct report report = { .machine = &timings->machine,
				 .models = timings->models,
				 .model_count = timings->model_count };
	bool for_keyslots = false;

	for (size_t i = 0; i < timings->model_count; i++)
		for_keyslots |= timings->models[i].kdf->library->hides_output ||
				timings->models[i].kdf->serial;
	if (for_keyslots && format_is(options->format, "json") &&
	    timings_digest_model(timings, digest) == 0)
		report.digest = digest;
	for (size_t i = 0; i < timings->profiles.count; i++)
		if (i == 0 || (timings->model_count &&
			       timings->models[0].profile == timings->profiles.all[i].path))
			report.profile_machine = timings->profiles.all[i].machine;
	progress_pause();
	return report;
}

void explain_write_report(struct timings *timings, const struct result *results, size_t count,
			  size_t per_shape)
{
	struct model digest;
	struct report report = explain_new_report(timings, &digest);

	report.results = results;
	report.result_count = count;
	report.results_per_shape = per_shape;
	format_write(timings->options->format, &report);
}

int explain_and_report(struct timings *timings, const struct result *results, size_t count,
		       size_t per_shape)
{
	const struct options *options = timings->options;
	int r = count == 1 ? explain_verdict(options, results) : 0;
	struct line why = line_printf("%s", failure_message());

	if (r == 0 || options->format->explains_failure)
		explain_write_report(timings, results, count, per_shape);
	explain_results(options, results, count);
	return r < 0 ? fail(r, "%s", why.text) : 0;
}

int explain_verdict(const struct options *options, const struct result *result)
{
	static const int errors[] = { [STATUS_UNREACHABLE] = -ERANGE,
				      [STATUS_NO_MEMORY] = -ENOMEM,
				      [STATUS_FAILED] = -EINVAL };
	bool relied_on = options->format->for_programs || (options->command->bit & WRITES);

	if (!result_has_cost(result))
		return fail(errors[result->status], "%s", why_no_cost(result).text);
	if (relied_on && !options->allow_disturbed && !isnan(result->cell.target_ms) &&
	    result->high_ms > RANGE_FACTOR_MAX * result->low_ms)
		return fail(
			-EAGAIN,
			"the machine is too disturbed to choose a cost: t=%u could take %s to %s.\n"
			"Try again when it is quiet, or use --allow-disturbed.",
			result->cost.t_cost, format_time(result->low_ms).text,
			format_time(result->high_ms).text);
	return 0;
}
