// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "calibrate/result.h"

/* Where times come from: this machine, saved profiles or a simulation. */
struct timing_source {
	/* The most memory that `kdf` can have, and the name of what limits it. */
	uint64_t (*room_kib)(void *context, const struct kdf *kdf, struct line *out_limit);
	/* A model of the shape `cell->cost`, good enough to answer the cell. */
	int (*model)(void *context, const struct cell *cell, struct model *out_model);
	/* One run at full length. */
	int (*run)(void *context, const struct kdf *kdf, const struct kdf_cost *cost,
		   double expected_ms, struct sample *out_sample);
	void *context;
	bool takes_time; /* a model is measured, so a large size is not to be tried in vain */
};

static inline double size_ratio(uint64_t a, uint64_t b)
{
	return (double)MAX(a, b) / (double)MAX(MIN(a, b), 1);
}

/* Free memory moves between the check and the allocation. */
#define FIT_MARGIN 0.95

/* Whether a size, with this t_cost, meets the published minimum. No other is suggested. */
bool memory_is_sound(const struct cell *cell, uint64_t kib, uint32_t t_cost);

/* Makes the cell's memory fit, or gives STATUS_NO_MEMORY. Nothing is timed. */
struct result memory_fit(const struct cell *cell, const struct timing_source *source);

/* Answers at the size that `result` has, or at the largest below it that meets the target. */
void memory_search(struct result *result, const struct timing_source *source, struct model *model);

/* The size at which the least cost would just meet the target, if time went with memory. */
uint64_t memory_for_target(const struct result *result);
