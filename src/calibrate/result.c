// SPDX-License-Identifier: GPL-2.0-or-later
#include "calibrate/result.h"

#include "base/units.h"

#define RANGE_FACTOR_MAX 2
/* On a shared host, nine unlocks in ten are within this factor of their prediction. */
#define SHARED_HOST_FACTOR 1.3

struct result result_for_cell(const struct cell *cell)
{
	const struct step none = { 0, NAN };

	return (struct result){
		.cell = *cell,
		.cost = cell->cost,
		.predicted_ms = NAN,
		.low_ms = NAN,
		.high_ms = NAN,
		.measured_ms = NAN,
		.least = { cell->kdf->scale.min_t_cost, NAN },
		.below = none,
		.above = none,
		.keyslot = -1,
		.cumulative_ms = NAN,
		.previous_guesses_per_s = NAN,
	};
}

void result_give_up(struct result *result, int error)
{
	struct result failed = result_for_cell(&result->cell);

	failed.cost = result->cost;
	failed.status = error == -ENOMEM ? STATUS_NO_MEMORY : STATUS_FAILED;
	failed.error = error;
	failed.error_option = label_of(failure_latest(error).option);
	failed.reason = line_printf("%s", failure_message());
	*result = failed;
}

static struct step step_at(const struct result *result, const struct model *model, uint32_t t_cost)
{
	return (struct step){ t_cost, model_predict_ms(model, t_cost) + result->cell.extra_ms };
}

void result_predict(struct result *result, const struct model *model, uint32_t t_cost)
{
	result->cost.t_cost = t_cost;
	result->predicted_ms = step_at(result, model, t_cost).ms;
	result->low_ms = result->predicted_ms * fmin(model->low_factor, 1 / SHARED_HOST_FACTOR);
	result->high_ms = result->predicted_ms * fmax(model->high_factor, SHARED_HOST_FACTOR);
	result->range_of_runs = model->high_factor / model->low_factor;
	result->slowdown = model->slowdown;
	if (model->slowdown.source) {
		result->low_ms *= model->slowdown.low;
		result->high_ms *= model->slowdown.high;
	}
}

void result_find_steps(struct result *result, const struct model *model)
{
	double target_ms = result->cell.target_ms;
	uint32_t t_cost = model_t_cost_within(model, target_ms - result->cell.extra_ms);

	result->least = step_at(result, model, model->scale.min_t_cost);
	if (isnan(target_ms))
		return;
	result->below = result->above = (struct step){ 0, NAN };
	if (result->least.ms > target_ms) {
		result->above = result->least;
		return;
	}
	result->below = step_at(result, model, t_cost);
	if (t_cost < model->scale.max_t_cost)
		result->above = step_at(result, model, t_cost + 1);
}

static struct step pick_neighbour(const struct result *result)
{
	const struct cell *cell = &result->cell;

	if (cell->rounding == ROUND_DOWN || result->below.ms == cell->target_ms)
		return result->below;
	if (cell->rounding == ROUND_UP || isnan(result->below.ms))
		return result->above;
	if (result->above.ms - cell->target_ms <= cell->target_ms - result->below.ms)
		return result->above;
	return result->below;
}

void result_choose(struct result *result, const struct model *model)
{
	const struct cell *cell = &result->cell;
	struct step chosen;

	result->cost = model->shape;
	result->modelled_kib = model->shape.memory_kib;
	result_find_steps(result, model);
	result->disturbance = model->disturbance;
	result->profile = model->profile;
	result->interpolated = model->interpolated;
	result->predicted_ms = result->low_ms = result->high_ms = NAN;
	result->range_of_runs = 0;
	if (isnan(cell->target_ms)) {
		result->status = STATUS_OK;
		result_predict(result, model, cell->cost.t_cost);
		return;
	}
	chosen = pick_neighbour(result);
	if (fabs(chosen.ms - cell->target_ms) <= cell->tolerance * cell->target_ms)
		result->status = STATUS_OK;
	else if (isnan(result->below.ms) || isnan(result->above.ms))
		result->status = STATUS_UNREACHABLE;
	else
		result->status = STATUS_COARSE;
	if (result_has_cost(result))
		result_predict(result, model, chosen.t_cost);
}

bool result_is_too_long_to_write(const struct result *result)
{
	const struct cell *cell = &result->cell;
	/* The answer to the longest target may lie a little above it. */
	double most_ms = fmax((double)TIME_LIMIT_MS, cell->target_ms * (1 + cell->tolerance));

	return cell->is_to_be_written && result->predicted_ms > most_ms;
}

/* What would give the result a cost. */
struct way_out {
	const char *option;    /* or NULL */
	struct line sentences; /* or "" */
};

static struct way_out way_to_fit(const struct result *result)
{
	struct label size = format_size_option(result->fitting_memory_kib);

	/* The run itself has failed, at a size that seemed to fit. */
	if (result->error)
		return (struct way_out){ "--mem",
					 { "Free some memory, or ask for less with --mem." } };
	if (!result->fitting_memory_kib)
		return (struct way_out){ NULL, { "Free some memory, or raise that limit." } };
	if (result->cell.floor_to_fit_kib)
		return (struct way_out){ "--min-mem",
					 line_printf("Allow less with --min-mem %s.", size.text) };
	return (struct way_out){
		"--mem",
		line_printf("Ask for less with --mem %s, or let --min-mem lower it.", size.text)
	};
}

static struct way_out way_to_target(const struct result *result)
{
	if (!result->suggested_memory_kib)
		return (struct way_out){ "--allow-slower",
					 { "Use --allow-slower, or a longer --target." } };
	return (struct way_out){ "--allow-slower",
				 line_printf("Use --allow-slower, or --min-mem to let it use less "
					     "memory (about %s would do).",
					     format_size(result->suggested_memory_kib).text) };
}

static struct way_out find_way_out(const struct result *result)
{
	if (result->status == STATUS_NO_MEMORY)
		return way_to_fit(result);
	if (result_is_too_slow(result))
		return way_to_target(result);
	if (result->status == STATUS_UNREACHABLE)
		return (struct way_out){ .option = "--target" };
	return (struct way_out){ .option = result->error_option.text };
}

struct line result_why_no_cost(const struct result *result)
{
	return text_join(text_sentence(result->reason.text).text, " ",
			 find_way_out(result).sentences.text);
}

static int fail_for_no_cost(const struct result *result)
{
	int code = result->error;

	if (result->status == STATUS_NO_MEMORY)
		code = -ENOMEM;
	if (result->status == STATUS_UNREACHABLE)
		code = -ERANGE;
	return fail_without(find_way_out(result).option, code, "%s",
			    result_why_no_cost(result).text);
}

static int refuse_too_long(const struct result *result)
{
	int r = fail_without(
		"--target", -ECANCELED, "%s, %s would take about %s to unlock, and the limit is %s",
		kdf_describe(result->cell.kdf, &result->cost).text,
		kdf_describe_t_cost(result->cell.kdf->family, result->cost.t_cost).text,
		format_time(result->predicted_ms).text, format_time((double)TIME_LIMIT_MS).text);

	if (isnan(result->cell.target_ms) && result->cost.memory_kib)
		r = fail_and(
			r,
			"For Argon2, --t-cost counts passes over the memory, and not iterations.");
	return fail_and(r, "Name the time with --target instead.");
}

int result_check(const struct result *result)
{
	const struct cell *cell = &result->cell;

	if (!result_has_cost(result))
		return fail_for_no_cost(result);
	if (result_is_too_long_to_write(result))
		return refuse_too_long(result);
	if (cell->relied_on && !cell->allow_disturbed && !isnan(cell->target_ms) &&
	    result->range_of_runs > RANGE_FACTOR_MAX)
		return fail_without(
			"--allow-disturbed", -EAGAIN,
			"the machine is too disturbed to choose a cost: %s could take %s to "
			"%s. Try again when it is quiet, or use --allow-disturbed.",
			kdf_describe_t_cost(cell->kdf->family, result->cost.t_cost).text,
			format_time(result->low_ms).text, format_time(result->high_ms).text);
	return 0;
}

const char *status_name(enum status status)
{
	static const char *const names[] = { "ok", "coarse", "unreachable", "no-memory", "failed" };

	return names[status];
}
