// SPDX-License-Identifier: GPL-2.0-or-later
#include "enroll/cost.h"

#include <math.h>

#include "base/activity.h"
#include "base/message.h"
#include "enroll/by_policy.h"
#include "kdf/libcryptsetup.h"
#include "report/notices.h"
#include "timing/estimate.h"

int cost_calibrate(struct job *job)
{
	struct timing_source source = timings_source(&job->timings);
	const struct keyslot *any = header_first_bound(job_header(job));
	struct cell cell = job->request.cells[0];
	int r;

	if (job->timings.source.is_this_one)
		notice_machine(&job->timings.machine);
	r = any ? estimate_digest_ms(&job->timings, any, &cell.extra_ms) : 0;
	if (r < 0)
		return r;
	cell.cost.output_length = libcryptsetup_timeable_length(job->key_length);
	job->result = solve_cell(&cell, &source);
	job->calibrated = true;
	activity_end();
	return job_check_result(job);
}

/* Whether the search chose the size, or could have on a slightly slower day. */
static bool memory_is_free(const struct job *job)
{
	const struct result *result = &job->result;

	return result->adjusted_memory || result->cell.auto_memory ||
	       (result->cell.floor_for_time_kib && !isnan(result->cell.target_ms) &&
		(!job->calibrated || result->cost.t_cost == result->least.t_cost));
}

struct wanted cost_wanted(struct job *job)
{
	struct timing_source source = timings_source(&job->timings);
	const struct result *result = &job->result;
	const struct cell *cell = &result->cell;
	bool is_by_policy = by_policy_decides(job->spec.policy, &job->spec.cost);
	struct line limit;
	struct wanted wanted = {
		.kdf = { cell->kdf->family, label_printf("%s", cell->kdf->hash ?: job->default_hash ?: ""),
			 result->cost },
		.calibrated = job->calibrated,
		.exact = isnan(cell->target_ms) || is_by_policy,
		.tolerance = cell->tolerance,
		.predicted_ms = result->predicted_ms,
		.is_rough = job->spec.cost.auto_memory,
		.may_lower = job->spec.consent.weak,
		.has_priority = job->spec.consent.priority,
		.priority = job->spec.priority,
	};

	wanted.kdf.cost.output_length = job->key_length;
	if (!wanted.calibrated && !wanted.exact)
		wanted.kdf.cost.t_cost = cell->kdf->scale.max_t_cost;
	if (memory_is_free(job) && !is_by_policy) {
		wanted.least_kib = cell->floor_to_fit_kib;
		wanted.most_kib = cell->auto_memory
					  ? cell->cost.memory_kib
					  : MIN(cell->asked_memory_kib,
						source.room_kib(source.context, cell->kdf, &limit));
	}
	return wanted;
}

void cost_restate(struct job *job, const struct keyslot *keyslot)
{
	const struct kdf_cost *kept = &keyslot->kdf.cost;
	struct result *result = &job->result;
	struct cell cell = result->cell;
	struct model model;

	if (kept->memory_kib == result->cost.memory_kib && kept->t_cost == result->cost.t_cost)
		return;
	if (kept->memory_kib == result->cost.memory_kib &&
	    kept->t_cost > result->cost.t_cost * (1 + cell.tolerance))
		notice("keyslot %d keeps t=%u, where t=%u would do; --allow-weak lowers it.",
		       keyslot->number, kept->t_cost, result->cost.t_cost);
	cell.cost = result->cost;
	if (result->modelled_kib)
		kdf_set_memory(cell.kdf, result->modelled_kib, &cell.cost);
	if (!isnan(result->predicted_ms) && timings_model(&job->timings, &cell, &model) == 0) {
		model_stretch(&model, (double)MAX(kept->memory_kib, 1) /
					      (double)MAX(cell.cost.memory_kib, 1));
		result_predict(result, &model, kept->t_cost);
	}
	result->cost.t_cost = kept->t_cost;
	kdf_set_memory(cell.kdf, kept->memory_kib, &result->cost);
	if (!result->adjusted_memory && kept->memory_kib != cell.asked_memory_kib)
		result->reason =
			line_printf("keyslot %d has that, and meets the target", keyslot->number);
	result->adjusted_memory = !cell.auto_memory && kept->memory_kib != cell.asked_memory_kib;
}
