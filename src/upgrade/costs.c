// SPDX-License-Identifier: GPL-2.0-or-later
#include "upgrade/costs.h"

#include <strings.h>

#include "base/activity.h"
#include "enroll/defaults.h"
#include "kdf/libcryptsetup.h"
#include "timing/estimate.h"

/* Two estimates are compared, so an unattended keyslot keeps this far below its present time. */
#define UNATTENDED_SHARE 0.9
/* No Argon2 that meets the published minimums is quicker. */
#define UNATTENDED_LEAST_MS 20
/* Where nobody named a time, a keyslot with about half of the work is not worth a write. */
#define DEFAULT_TARGET_TOLERANCE 0.25
/* Otherwise the tolerance counts this much more, so that a drift of 1.7 times rewrites nothing. */
#define TOLERANCE_FACTOR 1.75
/* A keyslot that takes this many times as long as the answer is pointed out. */
#define SLOW_FACTOR 2

/* One keyslot's question. The spec's lists may point into it, so it must stay where it is. */
struct inquiry {
	struct timings *timings;
	const struct keyslot *old;
	struct cost_spec spec;
	uint64_t target_ms, memory_kib, t_cost;
	bool may_lower, kdf_was_named;
};

bool costs_name_pbkdf2(const struct cost_spec *cost)
{
	return cost->kdfs && strcasestr(cost->kdfs, "pbkdf2");
}

static bool names_memory(const struct cost_spec *cost)
{
	return cost->memory_kib.count || cost->m_cost.count;
}

static struct cost_spec with_defaults(struct cost_spec spec)
{
	spec.auto_memory |= !names_memory(&spec) && !spec.t_cost.count;
	return spec;
}

static int make_cell(const struct cost_spec *spec, struct timings *timings, struct cell *out)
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

int costs_check(struct upgrade *upgrade)
{
	struct cost_spec spec = with_defaults(upgrade->spec->cost);
	struct timings *timings = &upgrade->auditor.timings;
	CLEANUP(request_free) struct request request = { 0 };
	struct cell cell;

	/* A profile need only have the KDFs that the volumes turn out to need. */
	if (!timings->source.is_this_one)
		return request_select_kdfs(&spec, timings, &request);
	spec.kdfs = spec.kdfs ?: request_is_for_argon2(&spec) ? "argon2id" : NULL;
	return make_cell(&spec, timings, &cell);
}

static int solve(struct inquiry *inquiry, struct result *out)
{
	struct timing_source source = timings_source(inquiry->timings);
	struct cell cell;
	int r = make_cell(&inquiry->spec, inquiry->timings, &cell);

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

static void set_target(struct inquiry *inquiry, double ms)
{
	inquiry->target_ms = (uint64_t)fmax(ms, 1);
	inquiry->spec.target_ms = (struct list){ &inquiry->target_ms, 1 };
	inquiry->spec.t_cost = (struct list){ 0 };
}

/* Where only PBKDF2 will do, the options that are Argon2's do not apply. */
static void choose_kdf(struct inquiry *inquiry, const struct header *header)
{
	struct unlocker unlocker = timings_unlocker(inquiry->timings);
	struct cost_spec *spec = &inquiry->spec;

	if (header->version == 2 && (spec->kdfs || !unlocker_needs_pbkdf2(&unlocker))) {
		spec->kdfs = spec->kdfs ?: "argon2id";
		return;
	}
	spec->pbkdf2_hash = defaults_pbkdf2_hash(&unlocker, header, inquiry->old);
	if (request_is_for_argon2(spec))
		spec->t_cost = (struct list){ 0 };
	spec->memory_kib = spec->m_cost = spec->threads = (struct list){ 0 };
	spec->min_memory_kib = 0;
}

static bool is_sound(const struct keyslot_cost *cost)
{
	return cost->family == KDF_ARGON2ID && !keyslot_missed_minimum(cost);
}

static bool is_near_enough(const struct inquiry *inquiry, const struct result *result)
{
	bool may_lower = inquiry->may_lower;
	const struct keyslot_cost *old = &inquiry->old->kdf;
	const struct cell *cell = &result->cell;
	bool is_fixed = names_memory(&inquiry->spec) && !cell->floor_for_time_kib;
	struct wanted wanted = {
		.kdf = result_keyslot_cost(result),
		.calibrated = true,
		.exact = isnan(cell->target_ms),
		.is_rough = true,
		.tolerance = cell->default_target ? DEFAULT_TARGET_TOLERANCE
						  : TOLERANCE_FACTOR * cell->tolerance,
		.may_lower = may_lower,
		.least_kib = is_fixed ? result->cost.memory_kib : cell->floor_to_fit_kib,
		.most_kib = may_lower ? cell->cost.memory_kib : UINT64_MAX,
	};

	if (!inquiry->spec.threads.count)
		wanted.kdf.cost.threads = old->cost.threads;
	return wanted_is_met_by(&wanted, old) &&
	       (!keyslot_missed_minimum(old) || keyslot_missed_minimum(&wanted.kdf));
}

/* A keyslot with more memory than the answer keeps that, and at least its passes. */
static int solve_at_old_size(struct inquiry *inquiry, struct result *out)
{
	const struct kdf_cost *old = &inquiry->old->kdf.cost;
	int r;

	inquiry->memory_kib = old->memory_kib;
	inquiry->spec.memory_kib = (struct list){ &inquiry->memory_kib, 1 };
	inquiry->spec.auto_memory = false;
	inquiry->spec.min_memory_kib = 0;
	inquiry->spec.allow_slower = true;
	r = solve(inquiry, out);
	if (r < 0 || out->cost.t_cost >= old->t_cost)
		return r;
	inquiry->t_cost = old->t_cost;
	inquiry->spec.target_ms = (struct list){ 0 };
	inquiry->spec.t_cost = (struct list){ &inquiry->t_cost, 1 };
	return solve(inquiry, out);
}

static const char *how_weaker(const struct result *result, const struct keyslot *old)
{
	const struct keyslot_cost cost = result_keyslot_cost(result);

	return keyslot_weaker(&cost, &old->kdf);
}

/* Each of the next two returns 1 if the keyslot is to get plan->result, 0 if not, or a failure. */
static int weigh(struct inquiry *inquiry, struct step_plan *plan)
{
	bool may_lower = inquiry->may_lower;
	const struct keyslot *old = inquiry->old;
	struct result *result = &plan->result;
	int r = 0;

	if (old->kdf.family > result->cell.kdf->family && !(may_lower && inquiry->kdf_was_named))
		return 0;
	if (is_near_enough(inquiry, result))
		return 0;
	if (!may_lower && how_weaker(result, old) && old->kdf.family != KDF_PBKDF2 &&
	    !names_memory(&inquiry->spec)) {
		r = solve_at_old_size(inquiry, result);
		if (r == 0 && is_near_enough(inquiry, result))
			return 0;
	}
	if (r < 0 || may_lower || !how_weaker(result, old))
		return r ?: result_check(result) ?: 1;
	plan->remark = line_printf("The cost that was asked for has %s; --allow-weak takes that.",
				   how_weaker(result, old));
	return 0;
}

/* It gets the cost that was asked for if that is no slower, and otherwise the most that is not. */
static int decide_unattended(struct inquiry *inquiry, double now_ms, struct step_plan *plan)
{
	double most_ms = UNATTENDED_SHARE * now_ms;
	struct cost_spec *spec = &inquiry->spec;
	struct keyslot_cost cost;

	if (is_sound(&inquiry->old->kdf) || !(most_ms >= UNATTENDED_LEAST_MS))
		return 0;
	if (spec->pbkdf2_hash || costs_name_pbkdf2(spec))
		return 0;
	if (solve(inquiry, &plan->result) < 0 || plan->result.predicted_ms > most_ms) {
		set_target(inquiry, most_ms);
		spec->rounding = ROUND_DOWN;
		spec->allow_slower = false;
		spec->min_memory_kib = spec->memory_kib.count ? KIB_PER_MIB : 0;
		*spec = with_defaults(*spec);
		if (solve(inquiry, &plan->result) < 0 || plan->result.predicted_ms > now_ms)
			return 0;
	}
	cost = result_keyslot_cost(&plan->result);
	return !keyslot_missed_minimum(&cost) && !how_weaker(&plan->result, inquiry->old) &&
	       !keyslot_same_cost(&cost, &inquiry->old->kdf) && result_check(&plan->result) == 0;
}

static struct line remark_on_distance(const struct inquiry *inquiry, const struct slot *slot)
{
	const struct result *result = &slot->plan.result;
	double ratio = slot->now.own_ms / result->predicted_ms;

	if (inquiry->old->kdf.family != result->cell.kdf->family)
		return (struct line){ "" };
	if (ratio > SLOW_FACTOR && !inquiry->may_lower)
		return line_printf(
			"It takes far longer than was asked for; --allow-weak lowers it.");
	if (ratio < 1 - 2 * result->cell.tolerance && !result->cell.default_target)
		return line_printf("It is below the target by no more than a machine can drift. "
				   "--tolerance 1 rewrites it all the same.");
	return (struct line){ "" };
}

void costs_decide(struct upgrade *upgrade, const struct disk *disk, struct slot *slot)
{
	const struct header *header = disk_start(disk);
	struct step_plan *plan = &slot->plan;
	struct inquiry inquiry = { .timings = upgrade_timings(upgrade, disk, plan->unlocker),
				   .old = header_keyslot(header, slot->number),
				   .spec = with_defaults(upgrade->spec->cost),
				   .may_lower = disk->consent.weak,
				   .kdf_was_named = disk->consent.kdf };
	int r;

	plan->cost = inquiry.old->kdf;
	if (upgrade->spec->random_key && slot->looks_random) {
		plan->changes = plan->as_random = true;
		plan->cost = defaults_for_random_key(header);
		return;
	}
	choose_kdf(&inquiry, header);
	if (disk->target_ms)
		set_target(&inquiry, disk->target_ms);
	r = slot->is_unattended ? decide_unattended(&inquiry, slot->now.linux_own_ms, plan)
				: solve(&inquiry, &plan->result) ?: weigh(&inquiry, plan);
	plan->changes = r > 0;
	if (r == 0 && !slot->is_unattended && !*plan->remark.text)
		plan->remark = remark_on_distance(&inquiry, slot);
	if (r > 0)
		plan->cost = result_keyslot_cost(&plan->result);
	if (r < 0) {
		plan->refusal = r;
		plan->remark = line_printf("%s", failure_message());
	}
}
