// SPDX-License-Identifier: GPL-2.0-or-later
#include "enroll/inquiry.h"

#include "base/activity.h"
#include "kdf/libcryptsetup.h"
#include "timing/estimate.h"

int inquiry_make_cell(const struct cost_spec *spec, struct timings *timings, struct cell *out)
{
	CLEANUP(request_free) struct request request = { 0 };
	int r = request_select_kdfs(spec, timings, &request)
			?: request_add_cells(spec, timings, &request);

	if (r < 0)
		return r;
	*out = request.cells[0];
	/* The models outlive the request, and point to their KDF. */
	return timings_unlock_kdf(timings, out->kdf->family, out->kdf->hash, &out->kdf);
}

int inquiry_solve(struct inquiry *inquiry, struct result *out)
{
	struct timing_source source = timings_source(inquiry->timings);
	struct cell cell;
	int r = inquiry_make_cell(&inquiry->spec, inquiry->timings, &cell);

	if (r == 0)
		r = estimate_digest_ms(inquiry->timings, inquiry->old, &cell.extra_ms);
	if (r < 0)
		return r;
	cell.cost.output_length =
		libcryptsetup_timeable_length(inquiry->old->kdf.cost.output_length);
	*out = solve_cell(&cell, &source);
	activity_end();
	return result_has_cost(out) ? 0 : result_check(out);
}

void inquiry_set_target(struct inquiry *inquiry, double ms)
{
	inquiry->target_ms = (uint64_t)fmax(ms, 1);
	inquiry->spec.target_ms = (struct list){ &inquiry->target_ms, 1 };
	inquiry->spec.t_cost = (struct list){ 0 };
}

static void set_memory(struct inquiry *inquiry, uint64_t kib)
{
	inquiry->memory_kib = kib;
	inquiry->spec.memory_kib = (struct list){ &inquiry->memory_kib, kib > 0 };
	inquiry->spec.m_cost = (struct list){ 0 };
	inquiry->spec.auto_memory = false;
	inquiry->spec.min_memory_kib = 0;
	inquiry->spec.allow_slower = true;
}

int inquiry_solve_for_t_cost(struct inquiry *inquiry, uint64_t t_cost, struct result *out)
{
	set_memory(inquiry, out->cost.memory_kib);
	inquiry->t_cost = MIN(t_cost, UINT32_MAX);
	inquiry->spec.target_ms = (struct list){ 0 };
	inquiry->spec.t_cost = (struct list){ &inquiry->t_cost, 1 };
	return inquiry_solve(inquiry, out);
}

int inquiry_solve_no_weaker(struct inquiry *inquiry, struct result *out)
{
	const struct kdf_cost *old = &inquiry->old->kdf.cost;
	uint64_t kib = MAX(MAX(old->memory_kib, out->cost.memory_kib), 1);
	uint64_t least_t_cost = (MAX(old->memory_kib, 1) * old->t_cost + kib - 1) / kib;
	int r = 0;

	if (out->cost.memory_kib < old->memory_kib) {
		set_memory(inquiry, old->memory_kib);
		r = inquiry_solve(inquiry, out);
	}
	return r < 0 || out->cost.t_cost >= least_t_cost
		       ? r
		       : inquiry_solve_for_t_cost(inquiry, least_t_cost, out);
}
