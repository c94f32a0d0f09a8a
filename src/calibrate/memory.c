// SPDX-License-Identifier: GPL-2.0-or-later
#include "calibrate/memory.h"

#include "base/units.h"
#include "kdf/strength.h"

#define MEMORY_TRIES_MAX 5

/* A first look, beyond the CPU's caches. Nobody asks for this size, so it shares no model. */
#define SCOUT_KIB (61 * KIB_PER_MIB)
#define SCOUT_LONGEST_MS 100
#define SCOUT_PATIENCE_MS 800
/* Up to here, trying the largest size first costs little. */
#define SMALL_KIB (128 * KIB_PER_MIB)
/* From here, runs at the answer's own size would take more than the user's patience. */
#define LONG_TARGET_MS 1000
#define PATIENCE_IN_TARGETS 2.2

/* Rounds down to a size that the KDF has and a person would type. */
static uint64_t round_memory_down(const struct kdf *kdf, double kib)
{
	uint64_t size = (uint64_t)fmax(kib, 1);

	if (kdf->memory == MEMORY_POWER_OF_TWO)
		return UINT64_C(1) << (int)log2((double)size);
	return size - size % (size >= 16 * KIB_PER_MIB ? KIB_PER_MIB : 16);
}

bool memory_is_sound(const struct cell *cell, uint64_t kib, uint32_t t_cost)
{
	struct kdf_cost cost = { .t_cost = t_cost };

	if (kib < MAX(cell->kdf->min_memory_kib, 1))
		return false;
	kdf_set_memory(cell->kdf, kib, &cost);
	return !strength_missed_minimum(cell->kdf->family, cell->kdf->hash, &cost);
}

struct result memory_fit(const struct cell *cell, const struct timing_source *source)
{
	struct result result = result_for_cell(cell);
	struct line limit = { "" };
	uint64_t floor_kib = MAX(cell->floor_to_fit_kib, cell->kdf->min_memory_kib);
	uint64_t room_kib = 0, safe_kib;

	if (cell->cost.memory_kib)
		room_kib = source->room_kib(source->context, cell->kdf, &limit);
	if (cell->cost.memory_kib <= room_kib)
		return result;
	result.reason = line_printf("%s does not fit: %s leaves %s for the KDF",
				    format_size(cell->cost.memory_kib).text, limit.text,
				    format_size(room_kib).text);
	safe_kib = round_memory_down(cell->kdf, FIT_MARGIN * (double)room_kib);
	if (cell->floor_to_fit_kib && floor_kib <= room_kib) {
		kdf_set_memory(cell->kdf, MAX(safe_kib, floor_kib), &result.cost);
		result.adjusted_memory = result.cost.memory_kib <= room_kib;
	}
	if (result.adjusted_memory)
		return result;
	result.cost = cell->cost;
	result.status = STATUS_NO_MEMORY;
	if (cell->floor_to_fit_kib && floor_kib < cell->cost.memory_kib)
		result.reason = line_printf("not even %s fits: %s leaves %s for the KDF",
					    format_size(floor_kib).text, limit.text,
					    format_size(room_kib).text);
	if (memory_is_sound(cell, safe_kib, cell->kdf->scale.max_t_cost))
		result.fitting_memory_kib = safe_kib;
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
		result_give_up(result, r);
	else
		result_choose(result, model);
}

uint64_t memory_for_target(const struct result *result)
{
	const struct cell *cell = &result->cell;
	double share = (cell->target_ms - cell->extra_ms) / (result->least.ms - cell->extra_ms);

	return round_memory_down(cell->kdf,
				 fmin(0.98 * share, 4) * (double)result->cost.memory_kib);
}

static uint64_t least_size_kib(const struct cell *cell)
{
	return MAX(cell->floor_for_time_kib,
		   MAX(cell->kdf->min_memory_kib, 8 * cell->cost.threads));
}

/* Closes in on the largest size that meets the target; ends at the floor if none does. */
static void shrink_memory(struct result *result, const struct timing_source *source,
			  struct model *model)
{
	const struct cell *cell = &result->cell;
	uint64_t floor_kib = least_size_kib(cell);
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
		else if (result_is_too_slow(&tried))
			too_slow_kib = kib;
		else
			return;
	}
}

/* Three steps to each doubling, so that similar questions share a measurement. */
static uint64_t nearest_rung_kib(const struct kdf *kdf, double kib)
{
	return round_memory_down(kdf, exp2(round(3 * log2(kib)) / 3));
}

/* The size at which the model's least cost would take the target. */
static double fitting_kib(const struct cell *cell, const struct model *model)
{
	return (double)model->shape.memory_kib * fmax(cell->target_ms - cell->extra_ms, 0) /
	       model_predict_ms(model, model->scale.min_t_cost);
}

static uint64_t choose_size(const struct cell *cell, const struct model *model, uint64_t most_kib)
{
	double kib = fitting_kib(cell, model);
	double slack = cell->rounding == ROUND_DOWN ? 0 : cell->tolerance;

	if (kib * (1 + slack) >= (double)most_kib)
		return most_kib;
	return MIN(MAX(round_memory_down(cell->kdf, 0.99 * kib), least_size_kib(cell)), most_kib);
}

/* The time for each KiB grows a little with the size, so a small model promises too much. */
static uint64_t size_to_measure(const struct cell *cell, const struct model *model,
				uint64_t most_kib)
{
	double share = cell->target_ms >= LONG_TARGET_MS ? 0.66 : 0.9;
	double kib = fmax(share * fitting_kib(cell, model), (double)least_size_kib(cell) / 2);
	uint64_t rung_kib = MAX(nearest_rung_kib(cell->kdf, kib), KIB_PER_MIB);

	/* A size that free memory has set differs each time, so the rung below it is measured. */
	if (rung_kib >= most_kib && most_kib != cell->cost.memory_kib)
		return nearest_rung_kib(cell->kdf, 0.89 * (double)most_kib);
	return MIN(rung_kib, most_kib);
}

/*
 * Comes from below, so that no run is much longer than the target. A short look says which size to
 * measure, and the answer is scaled from that.
 */
static int climb(const struct result *result, const struct timing_source *source,
		 struct model *model, uint64_t *out_kib)
{
	uint64_t most_kib = result->cost.memory_kib;
	struct cell cell = result->cell;
	double warm_ms_per_kib;
	double reach = cell.target_ms >= LONG_TARGET_MS ? 2.5 : 1.3;
	int r;

	cell.cost = result->cost;
	cell.longest_ms = SCOUT_LONGEST_MS;
	cell.patience_ms = SCOUT_PATIENCE_MS;
	kdf_set_memory(cell.kdf, SCOUT_KIB, &cell.cost);
	r = source->model(source->context, &cell, model);
	if (r < 0)
		return r;
	warm_ms_per_kib = model->fixed_ms / SCOUT_KIB;
	cell.longest_ms = result->cell.longest_ms;
	cell.patience_ms = fmax(PATIENCE_IN_TARGETS * cell.longest_ms, 2 * LONG_TARGET_MS);
	for (int try = 1; try <= MEMORY_TRIES_MAX; try++) {
		kdf_set_memory(cell.kdf, size_to_measure(&result->cell, model, most_kib),
			       &cell.cost);
		r = source->model(source->context, &cell, model);
		if (r < 0)
			return r;
		/* A slow first touch of the memory can leave no time to repeat it. */
		if (model->fresh_count == 1)
			model->fixed_ms = fmin(model->fixed_ms,
					       warm_ms_per_kib * (double)cell.cost.memory_kib);
		*out_kib = choose_size(&cell, model, most_kib);
		if (size_ratio(*out_kib, cell.cost.memory_kib) <= reach * try)
			break;
	}
	return 0;
}

static void answer_from_below(struct result *result, const struct timing_source *source,
			      struct model *model)
{
	uint64_t most_kib = result->cost.memory_kib, kib = 0, measured_kib;
	int r = climb(result, source, model, &kib);

	if (r < 0) {
		result_give_up(result, r);
		return;
	}
	measured_kib = model->shape.memory_kib;
	model_stretch(model, (double)kib / (double)measured_kib);
	kdf_set_memory(result->cell.kdf, kib, &model->shape);
	model->interpolated |= kib != measured_kib;
	result_choose(result, model);
	result->modelled_kib = measured_kib;
	if (kib == most_kib)
		return;
	result->adjusted_memory = true;
	result->reason =
		line_printf("%s would take about %s at the least cost", format_size(most_kib).text,
			    format_time(result->least.ms * (double)most_kib / (double)kib).text);
}

void memory_search(struct result *result, const struct timing_source *source, struct model *model)
{
	const struct cell *cell = &result->cell;
	uint64_t most_kib = result->cost.memory_kib;
	bool may_shrink = cell->floor_for_time_kib && most_kib && !isnan(cell->target_ms);

	if (may_shrink && source->takes_time && cell->kdf->memory == MEMORY_KIB &&
	    most_kib > MAX(SMALL_KIB, least_size_kib(cell))) {
		answer_from_below(result, source, model);
		return;
	}
	answer(result, source, model);
	if (may_shrink && result_is_too_slow(result)) {
		result->reason =
			line_printf("%s takes %s at the least cost", format_size(most_kib).text,
				    format_time(result->least.ms).text);
		shrink_memory(result, source, model);
	}
}
