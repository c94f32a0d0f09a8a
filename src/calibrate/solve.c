// SPDX-License-Identifier: GPL-2.0-or-later
#include "calibrate/solve.h"

#include <math.h>

#include "base/units.h"
#include "kdf/strength.h"

#define MEMORY_TRIES_MAX 5
/* Free memory moves between the check and the allocation. */
#define FIT_MARGIN 0.95

static void give_up(struct result *result, int error)
{
	struct result failed = result_for_cell(&result->cell);

	failed.cost = result->cost;
	failed.status = error == -ENOMEM ? STATUS_NO_MEMORY : STATUS_FAILED;
	failed.reason = line_printf("%s", failure_message());
	*result = failed;
}

/* Rounds down to a size that the KDF has and a person would type. */
static uint64_t round_memory_down(const struct kdf *kdf, double kib)
{
	uint64_t size = (uint64_t)fmax(kib, 1);

	if (kdf->memory == MEMORY_POWER_OF_TWO)
		return UINT64_C(1) << (int)log2((double)size);
	return size - size % (size >= 16 * KIB_PER_MIB ? KIB_PER_MIB : 16);
}

struct result solve_fit_memory(const struct cell *cell, const struct timing_source *source)
{
	struct result result = result_for_cell(cell);
	struct line limit = { "" };
	uint64_t room_kib =
		cell->cost.memory_kib ? source->room_kib(source->context, cell->kdf, &limit) : 0;
	uint64_t floor_kib = MAX(cell->floor_to_fit_kib, cell->kdf->min_memory_kib);

	if (cell->cost.memory_kib <= room_kib)
		return result;
	result.reason = line_printf("%s does not fit: %s leaves %s for the KDF",
				    format_size(cell->cost.memory_kib).text, limit.text,
				    format_size(room_kib).text);
	if (cell->floor_to_fit_kib && floor_kib <= room_kib) {
		uint64_t fitting_kib = round_memory_down(cell->kdf, FIT_MARGIN * (double)room_kib);

		kdf_set_memory(cell->kdf, MAX(fitting_kib, floor_kib), &result.cost);
		result.adjusted_memory = result.cost.memory_kib <= room_kib;
	}
	if (!result.adjusted_memory) {
		result.cost = cell->cost;
		result.status = STATUS_NO_MEMORY;
	}
	return result;
}

/* Answers at the memory size that `result` has now. */
static void answer(struct result *result, const struct timing_source *source, struct model *model)
{
	struct cell cell = result->cell;
	int r;

	cell.cost = result->cost;
	r = source->model(source->context, &cell, model);
	if (r < 0)
		give_up(result, r);
	else
		result_choose(result, model);
}

static bool is_too_slow(const struct result *result)
{
	return result->status == STATUS_UNREACHABLE && isnan(result->below.ms);
}

/* The size at which the least cost would just meet the target, if time went with memory. */
static uint64_t memory_for_target(const struct result *result)
{
	const struct cell *cell = &result->cell;
	double share = (cell->target_ms - cell->extra_ms) / (result->least.ms - cell->extra_ms);

	return round_memory_down(cell->kdf,
				 fmin(0.98 * share, 4) * (double)result->cost.memory_kib);
}

/* Closes in on the largest size that meets the target; ends at the floor if none does. */
static void shrink_memory(struct result *result, const struct timing_source *source,
			  struct model *model)
{
	const struct cell *cell = &result->cell;
	uint64_t floor_kib = MAX(cell->floor_for_time_kib,
				 MAX(cell->kdf->min_memory_kib, 8 * cell->cost.threads));
	uint64_t too_slow_kib = result->cost.memory_kib, works_kib = 0;
	struct result tried = *result;
	struct model tried_model;

	for (int try = 1; try <= MEMORY_TRIES_MAX; try++) {
		uint64_t kib = MAX(memory_for_target(&tried), floor_kib);

		if (try == MEMORY_TRIES_MAX && !works_kib)
			kib = MAX(round_memory_down(cell->kdf, (double)kib / 2), floor_kib);
		kdf_set_memory(cell->kdf, kib, &tried.cost);
		kib = tried.cost.memory_kib;
		if (kib >= too_slow_kib || (double)kib <= (double)works_kib * (1 + cell->tolerance))
			return;
		answer(&tried, source, &tried_model);
		tried.adjusted_memory = true;
		if (result_has_cost(&tried) || !works_kib) {
			*result = tried;
			*model = tried_model;
		}
		if (result_has_cost(&tried))
			works_kib = kib;
		else if (is_too_slow(&tried))
			too_slow_kib = kib;
		else
			return;
	}
}

static void settle_unreachable(struct result *result, const struct model *model)
{
	const struct cell *cell = &result->cell;
	bool too_slow = is_too_slow(result);
	struct step nearest = too_slow ? result->least : result->below;
	uint64_t suggested_kib;

	if (result->status != STATUS_UNREACHABLE)
		return;
	if (too_slow && cell->allow_slower) {
		result->status = STATUS_OK;
		result->adjusted_time = true;
		result_predict(result, model, result->least.t_cost);
		return;
	}
	result->reason = line_printf(
		"%s cannot %s %s%s: the %s cost (t=%u) takes %s",
		kdf_describe(cell->kdf, &result->cost).text,
		too_slow ? "unlock in" : "take as long as", format_time(cell->target_ms).text,
		result->profile ? line_printf(" on %s", result->profile).text : " here",
		too_slow ? "least" : "greatest", nearest.t_cost, format_time(nearest.ms).text);
	suggested_kib = too_slow && result->cost.memory_kib ? memory_for_target(result) : 0;
	if (suggested_kib >= MAX(cell->kdf->min_memory_kib, 1))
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
		give_up(result, r);
		return true;
	}
	result->measured_ms = sample.wall_ms + cell->extra_ms;
	result->disturbance = model->disturbance |= sample_disturbance(&sample);
	if (expected_ms > 0 && sample_idle_ms(&sample) > 0)
		model_stretch(model, sample_idle_ms(&sample) / expected_ms);
	result_predict(result, model, result->cost.t_cost);
	return !(fabs(result->predicted_ms - cell->target_ms) > cell->tolerance * cell->target_ms);
}

static void verify(struct result *result, const struct timing_source *source, struct model *model)
{
	uint32_t first_t_cost = result->cost.t_cost;

	if (run_at_full_length(result, source, model))
		return;
	result->adjusted_time = false;
	result_choose(result, model);
	settle_unreachable(result, model);
	raise_to_minimum(result, model);
	if (!result_has_cost(result))
		result->measured_ms = NAN;
	else if (result->cost.t_cost != first_t_cost &&
		 !run_at_full_length(result, source, model) && !result->adjusted_time)
		result->status = STATUS_COARSE;
}

struct result solve_cell(const struct cell *cell, const struct timing_source *source)
{
	struct result result = solve_fit_memory(cell, source);
	struct model model;

	if (result.status == STATUS_NO_MEMORY)
		return result;
	answer(&result, source, &model);
	if (is_too_slow(&result) && cell->floor_for_time_kib && result.cost.memory_kib) {
		result.reason = line_printf("%s takes %s at the least cost",
					    format_size(result.cost.memory_kib).text,
					    format_time(result.least.ms).text);
		shrink_memory(&result, source, &model);
	}
	settle_unreachable(&result, &model);
	raise_to_minimum(&result, &model);
	if (cell->verify && result_has_cost(&result))
		verify(&result, source, &model);
	return result;
}
