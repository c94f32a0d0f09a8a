// SPDX-License-Identifier: GPL-2.0-or-later
#include "calibrate/stronger.h"

#include "kdf/strength.h"

/* A pass takes up to this much longer for each KiB at a large size, which no cache helps. */
#define LARGE_SIZE_FACTOR 1.25
/* Touching new memory takes about as long as a pass over it. */
#define FIRST_TOUCH_PASSES 1

/* Round sizes come four to each doubling: 1 GiB, 1.25 GiB, 1.5 GiB, 1.75 GiB, 2 GiB. */
static uint64_t round_size_within(uint64_t kib)
{
	uint64_t step_kib = MAX((UINT64_C(1) << ilogb((double)kib)) / 4, 1);

	return kib - kib % step_kib;
}

/* The passes over another size that fill the wait, or 0 if even the fewest take longer. */
static uint32_t guess_passes(const struct result *result, const struct kdf_cost *shape,
			     double wait_ms)
{
	const struct scale *scale = &result->cell.kdf->scale;
	double pass_ms = (result->predicted_ms - result->cell.extra_ms) /
			 ((double)result->cost.t_cost + FIRST_TOUCH_PASSES);
	double passes;

	pass_ms *= LARGE_SIZE_FACTOR * size_ratio(shape->memory_kib, result->cost.memory_kib);
	passes = (wait_ms - result->cell.extra_ms) / pass_ms - FIRST_TOUCH_PASSES;
	return passes >= scale->min_t_cost ? (uint32_t)fmin(round(passes), scale->max_t_cost) : 0;
}

static uint32_t saved_passes(const struct result *result, const struct kdf_cost *shape,
			     double wait_ms, const struct timing_source *source)
{
	struct result other = result_for_cell(&result->cell);
	struct model model;

	other.cell.cost = *shape;
	other.cell.target_ms = wait_ms;
	if (source->model(source->context, &other.cell, &model) < 0)
		return 0;
	model_stretch(&model, slowdown_factor(&result->slowdown));
	result_choose(&other, &model);
	return result_has_cost(&other) ? other.cost.t_cost : 0;
}

struct stronger stronger_find(const struct result *result, uint64_t most_kib,
			      const struct timing_source *source)
{
	const struct kdf *kdf = result->cell.kdf;
	struct stronger larger = { .cost = result->cost, .wait_ms = result->cell.target_ms };

	if (!result_has_cost(result) || isnan(result->predicted_ms) || !most_kib)
		return (struct stronger){ 0 };
	if (isnan(larger.wait_ms))
		larger.wait_ms = result->predicted_ms;
	for (uint64_t kib = round_size_within(most_kib);
	     kib > MAX(result->cost.memory_kib, STRENGTH_LEAST_ARGON2_KIB);
	     kib = round_size_within(kib - 1)) {
		kdf_set_memory(kdf, kib, &larger.cost);
		if (source->takes_time)
			larger.cost.t_cost = guess_passes(result, &larger.cost, larger.wait_ms);
		else
			larger.cost.t_cost =
				saved_passes(result, &larger.cost, larger.wait_ms, source);
		larger.factor = strength_likely_guesses_per_s(kdf->family, NULL, &result->cost) /
				strength_likely_guesses_per_s(kdf->family, NULL, &larger.cost);
		if (larger.factor >= STRONGER_LEAST_FACTOR)
			return larger;
	}
	return (struct stronger){ 0 };
}
