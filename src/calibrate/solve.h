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
};

/* Answers a cell, letting memory and then time give way as far as the cell allows. */
struct result solve_cell(const struct cell *cell, const struct timing_source *source);

/* Only the first step of that: makes the memory fit, or gives STATUS_NO_MEMORY. */
struct result solve_fit_memory(const struct cell *cell, const struct timing_source *source);
