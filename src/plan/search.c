// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/search.h"

#include "base/activity.h"
#include "calibrate/solve.h"
#include "kdf/libcryptsetup.h"
#include "kdf/strength.h"

/* A time that the policy leaves open keeps this far from its limits, to allow for drift. */
#define CLEARANCE 1.5

void search_set_target(struct search *search, double ms)
{
	search->target_ms = (uint64_t)fmax(ms, 1);
	search->spec.target_ms = (struct list){ &search->target_ms, 1 };
	search->spec.t_cost = (struct list){ 0 };
}

void search_set_t_cost(struct search *search, uint64_t t_cost)
{
	search->t_cost = MIN(t_cost, UINT32_MAX);
	search->spec.target_ms = (struct list){ 0 };
	search->spec.t_cost = (struct list){ &search->t_cost, 1 };
}

static void fix_memory(struct search *search, uint64_t kib)
{
	search->memory_kib = kib;
	search->spec.memory_kib = (struct list){ &search->memory_kib, kib > 0 };
	search->spec.m_cost = (struct list){ 0 };
	search->spec.auto_memory = false;
	search->spec.min_memory_kib = 0;
	search->spec.allow_slower = true;
}

static int make_cell(struct search *search, struct cell *out)
{
	CLEANUP(request_free) struct request request = { 0 };
	int r = request_select_kdfs(&search->spec, search->timings, &request);

	if (r < 0)
		return r;
	r = request_add_cells(&search->spec, search->timings, &request);
	if (r < 0)
		return r;
	*out = request.cells[0];
	r = timings_check_size(search->timings, out, search->spec.auto_most_kib);
	if (r < 0)
		return r;
	/* The models outlive the request, and point to their KDF. */
	return timings_unlock_kdf(search->timings, out->kdf->family, out->kdf->hash, &out->kdf);
}

int search_fit(struct search *search, struct result *out)
{
	struct timing_source source = timings_source(search->timings);
	struct cell cell;
	int r = make_cell(search, &cell);

	if (r < 0)
		return r;
	*out = memory_fit(&cell, &source);
	return result_check(out);
}

int search_solve(struct search *search, struct result *out)
{
	struct timing_source source = timings_source(search->timings);
	struct cell cell;
	int r = make_cell(search, &cell);

	if (r == 0 && search->digest)
		r = estimate_digest_ms(search->timings, search->digest, &cell.extra_ms);
	if (r < 0)
		return r;
	cell.cost.output_length = libcryptsetup_timeable_length(search->key_length);
	*out = solve_cell(&cell, &source);
	activity_end();
	return result_has_cost(out) ? 0 : result_check(out);
}

/* Solves again at the size that `out` has. */
static int solve_for_t_cost(struct search *search, uint64_t t_cost, struct result *out)
{
	fix_memory(search, out->cost.memory_kib);
	search_set_t_cost(search, t_cost);
	return search_solve(search, out);
}

/* The result has at least the old keyslot's KDF and memory, so some t_cost is enough. */
static uint32_t least_t_cost(const struct search *search, struct result result)
{
	uint32_t low = result.cost.t_cost, high = UINT32_MAX;

	while (low < high) {
		result.cost.t_cost = low + (high - low) / 2;
		if (search_how_weaker(search, &result))
			low = result.cost.t_cost + 1;
		else
			high = result.cost.t_cost;
	}
	return low;
}

int search_no_weaker(struct search *search, struct result *out)
{
	const struct kdf_cost *old = &search->old->kdf.cost;
	int r = 0;

	if (out->cost.memory_kib < old->memory_kib) {
		fix_memory(search, old->memory_kib);
		r = search_solve(search, out);
	}
	if (r < 0 || !search_how_weaker(search, out))
		return r;
	return solve_for_t_cost(search, least_t_cost(search, *out), out);
}

static double aim_ms(const struct policy *policy, struct time_range allowed)
{
	double low_ms = (double)policy->min_time_ms * CLEARANCE;
	double high_ms = allowed.most_ms / CLEARANCE;
	double target_ms = policy->target_ms ? (double)policy->target_ms : DEFAULT_TARGET_MS;

	if (policy->target_ms && target_ms <= allowed.most_ms)
		return target_ms;
	if (low_ms > high_ms)
		return sqrt(low_ms * high_ms);
	return fmin(fmax(target_ms, low_ms), high_ms);
}

/* Whole passes may round across a limit, and PBKDF2 has a published minimum. */
static uint64_t t_cost_within(const struct result *result, struct time_range allowed)
{
	const struct kdf *kdf = result->cell.kdf;
	uint64_t t_cost = result->cost.t_cost;

	if (result->predicted_ms < allowed.least_ms && !isnan(result->above.ms))
		t_cost = result->above.t_cost;
	if (result->predicted_ms > allowed.most_ms && result->below.ms >= allowed.least_ms)
		t_cost = result->below.t_cost;
	if (kdf->family == KDF_PBKDF2)
		t_cost = MAX(t_cost, strength_least_iterations(kdf->hash));
	return t_cost;
}

int search_within(struct search *search, const struct policy *policy, struct time_range allowed,
		  struct result *out)
{
	int r;

	search_set_target(search, aim_ms(policy, allowed));
	search->spec.allow_slower = true;
	r = search_solve(search, out);
	if (r == 0)
		r = result_check(out);
	if (r < 0 || t_cost_within(out, allowed) == out->cost.t_cost)
		return r;
	return solve_for_t_cost(search, t_cost_within(out, allowed), out);
}

const char *search_how_weaker(const struct search *search, const struct result *result)
{
	struct keyslot_cost cost = result_keyslot_cost(result);

	cost.cost.output_length = search->key_length;
	return keyslot_weaker(&cost, &search->old->kdf);
}

void search_keep(struct plan *plan, struct change *change)
{
	const struct kdf_cost *kept = &change->old.kdf.cost;
	struct result *result = &change->result;
	struct cell cell = result->cell;
	struct model model;

	change->cost = change->old.kdf;
	if (!change->margin.is_final ||
	    (kept->memory_kib == result->cost.memory_kib && kept->t_cost == result->cost.t_cost))
		return;
	if (kept->memory_kib == result->cost.memory_kib &&
	    kept->t_cost > result->cost.t_cost * (1 + cell.tolerance))
		change->remark = line_printf(
			"It keeps %s, where %u would do; %s.",
			kdf_describe_t_cost(cell.kdf->family, kept->t_cost).text,
			result->cost.t_cost, plan_offer_weaker(plan, "--allow-weak lowers it"));
	cell.cost = result->cost;
	if (result->modelled_kib)
		kdf_set_memory(cell.kdf, result->modelled_kib, &cell.cost);
	if (!isnan(result->predicted_ms) && timings_model(&plan->timings, &cell, &model) == 0) {
		model_stretch(&model, (double)MAX(kept->memory_kib, 1) /
					      (double)MAX(cell.cost.memory_kib, 1));
		result_predict(result, &model, kept->t_cost);
	}
	result->cost.t_cost = kept->t_cost;
	kdf_set_memory(cell.kdf, kept->memory_kib, &result->cost);
	if (!result->adjusted_memory && kept->memory_kib != cell.asked_memory_kib)
		result->reason = line_printf("keyslot %d has that, and meets the target",
					     change->old.number);
	result->adjusted_memory = !cell.auto_memory && kept->memory_kib != cell.asked_memory_kib;
}

int search_check_goal(struct plan *plan)
{
	CLEANUP(request_free) struct request request = { 0 };
	struct cost_spec spec = plan->spec->goal.cost;
	int r;

	if (!spec.kdfs && request_is_for_argon2(&spec))
		spec.kdfs = "argon2id";
	r = request_select_kdfs(&spec, &plan->timings, &request);
	/* A profile need only have the KDFs that the volumes turn out to need. */
	if (r < 0 || (plan->spec->goal.rules.is_for_all_keys && !plan->timings.source.is_this_one))
		return r;
	return request_add_cells(&spec, &plan->timings, &request);
}

int search_check_memory(struct plan *plan, struct result *out)
{
	struct search search = { .timings = &plan->timings, .spec = plan->spec->goal.cost };

	if (!request_names_memory(&search.spec))
		return 0;
	if (!search.spec.kdfs)
		search.spec.kdfs = "argon2id";
	return search_fit(&search, out);
}
