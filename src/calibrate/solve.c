// SPDX-License-Identifier: GPL-2.0-or-later
#include "calibrate/solve.h"

#include "base/units.h"
#include "kdf/strength.h"

#define VERIFYING_RUNS_MAX 2

static void settle_unreachable(struct result *result, const struct model *model)
{
	const struct cell *cell = &result->cell;
	bool too_slow = result_is_too_slow(result);
	struct line place = { "here" };
	uint64_t suggested_kib = 0;

	if (result->status != STATUS_UNREACHABLE)
		return;
	if (too_slow && cell->allow_slower) {
		result->status = STATUS_OK;
		result->adjusted_time = true;
		result_predict(result, model, result->least.t_cost);
		return;
	}
	if (result->profile)
		place = line_printf("on %s", result->profile);
	result->reason = kdf_describe(cell->kdf, &result->cost);
	if (too_slow)
		line_append(&result->reason,
			    " cannot unlock in %s %s: the least cost (%s) takes %s",
			    format_time(cell->target_ms).text, place.text,
			    kdf_describe_t_cost(cell->kdf->family, result->least.t_cost).text,
			    format_time(result->least.ms).text);
	else
		line_append(&result->reason,
			    " cannot take as long as %s %s: the greatest cost (%s) takes %s",
			    format_time(cell->target_ms).text, place.text,
			    kdf_describe_t_cost(cell->kdf->family, result->below.t_cost).text,
			    format_time(result->below.ms).text);
	if (too_slow && result->cost.memory_kib)
		suggested_kib = memory_for_target(result);
	if (memory_is_sound(cell, suggested_kib, result->least.t_cost))
		result->suggested_memory_kib = suggested_kib;
}

/* Nobody asked for a default target, and nobody would want a weak key for its sake. */
static void raise_to_minimum(struct result *result, const struct model *model)
{
	const struct cell *cell = &result->cell;

	if (!cell->relied_on || !cell->default_target || isnan(cell->target_ms) ||
	    cell->kdf->family != KDF_PBKDF2 || !result_has_cost(result) ||
	    result->cost.t_cost >= strength_least_iterations(cell->kdf->hash))
		return;
	result->status = STATUS_OK;
	result->adjusted_time = true;
	result_predict(result, model, strength_least_iterations(cell->kdf->hash));
}

/* Runs the chosen cost and bends the model through that run. Returns whether it was on target. */
static bool run_at_full_length(struct result *result, const struct timing_source *source,
			       struct model *model)
{
	const struct cell *cell = &result->cell;
	double expected_ms = model_predict_ms(model, result->cost.t_cost);
	struct sample sample;
	int r = source->run(source->context, cell->kdf, &result->cost, expected_ms, &sample);

	if (r < 0) {
		result_give_up(result, r);
		return true;
	}
	result->measured_ms = sample.wall_ms + cell->extra_ms;
	result->measured_under_load = sample_disturbance(&sample);
	result->disturbance = model->disturbance |= sample_disturbance(&sample);
	if (expected_ms > 0 && sample_idle_ms(&sample) > 0)
		model_stretch(model, sample_idle_ms(&sample) / expected_ms);
	result_find_steps(result, model);
	result_predict(result, model, result->cost.t_cost);
	if (fabs(result->predicted_ms - cell->target_ms) > cell->tolerance * cell->target_ms)
		return false;
	result->status = STATUS_OK;
	return true;
}

/* Every figure comes from the model as the latest run has corrected it. */
static void verify(struct result *result, const struct timing_source *source, struct model *model)
{
	for (int runs = 0; runs < VERIFYING_RUNS_MAX && result_has_cost(result); runs++) {
		uint32_t t_cost = result->cost.t_cost;

		if (run_at_full_length(result, source, model))
			return;
		result->adjusted_time = false;
		result_choose(result, model);
		settle_unreachable(result, model);
		raise_to_minimum(result, model);
		if (result_has_cost(result) && result->cost.t_cost == t_cost)
			return;
		result->measured_ms = NAN;
	}
	if (result_has_cost(result))
		result->disturbance |= DISTURBED_BY_SPREAD;
}

/* Nobody asked for a size, so none gave way. The reason says what set it. */
static void explain_auto_size(struct result *result, uint64_t fitting_kib)
{
	const struct cell *cell = &result->cell;

	if (!result->adjusted_memory && result_has_cost(result))
		result->reason = line_printf("that is %s", cell->size_limit);
	if (result->cost.memory_kib < fitting_kib && result_has_cost(result))
		result->reason = line_printf("more would take longer than %s",
					     format_time(cell->target_ms).text);
	result->adjusted_memory = false;
}

struct result solve_cell(const struct cell *cell, const struct timing_source *source)
{
	struct result result = memory_fit(cell, source);
	uint64_t fitting_kib = result.cost.memory_kib;
	struct model model;

	if (result.status == STATUS_NO_MEMORY)
		return result;
	memory_search(&result, source, &model);
	if (cell->auto_memory)
		explain_auto_size(&result, fitting_kib);
	settle_unreachable(&result, &model);
	raise_to_minimum(&result, &model);
	if (cell->verify && result_has_cost(&result) && !result_is_too_long_to_write(&result))
		verify(&result, source, &model);
	return result;
}
