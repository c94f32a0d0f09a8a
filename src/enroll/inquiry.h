// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "timing/request.h"

/* One keyslot's question. The spec's lists may point into it, so it must stay where it is. */
struct inquiry {
	struct timings *timings;
	const struct keyslot *old;
	struct cost_spec spec;
	uint64_t target_ms, memory_kib, t_cost;
	bool may_lower, kdf_was_named;
};

int inquiry_make_cell(const struct cost_spec *spec, struct timings *timings, struct cell *out);

void inquiry_set_target(struct inquiry *inquiry, double ms);

/* These fail unless `out` gets a cost. */
int inquiry_solve(struct inquiry *inquiry, struct result *out);

/* Solves again at the size that `out` has, with this t_cost. */
int inquiry_solve_for_t_cost(struct inquiry *inquiry, uint64_t t_cost, struct result *out);

/* Raises `out` to the old keyslot's memory, and to its memory times passes. */
int inquiry_solve_no_weaker(struct inquiry *inquiry, struct result *out);

/* How the result is weaker than the old keyslot, or NULL. */
static inline const char *inquiry_how_weaker(const struct result *result, const struct keyslot *old)
{
	const struct keyslot_cost cost = result_keyslot_cost(result);

	return keyslot_weaker(&cost, &old->kdf);
}
