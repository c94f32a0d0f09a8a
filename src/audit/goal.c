// SPDX-License-Identifier: GPL-2.0-or-later
#include "audit/goal.h"

#include "base/units.h"
#include "kdf/strength.h"
#include "timing/timings.h"

/* For a minimum, the tolerance counts this much more, so that a drift of 1.7 rewrites nothing. */
#define MINIMUM_TOLERANCE_FACTOR 1.75
/* Where nobody named its time, a keyslot with about half of the work is not worth a write. */
#define MINIMUM_DEFAULT_TOLERANCE 0.25
/* A machine with 512 MB can spare this. */
#define PORTABLE_KIB (256 * KIB_PER_MIB)

int goal_ignore(const char *text, struct goal *goal)
{
	size_t length = strcspn(text, ":");
	struct line known = { "" };
	uint64_t keyslot = 0;

	if (text[length] &&
	    (parse_count(text + length + 1, &keyslot) < 0 || keyslot >= KEYSLOTS_MAX))
		return fail(-EINVAL, "%s: a keyslot is a number from 0 to %d", text,
			    KEYSLOTS_MAX - 1);
	for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
		const char *id = finding_id(kind);

		if (strlen(id) == length && strncasecmp(text, id, length) == 0) {
			goal->ignored[kind] |= text[length] ? UINT64_C(1) << keyslot : UINT64_MAX;
			return 0;
		}
		line_add_item(&known, id);
	}
	return fail(-EINVAL, "%s: there is no such finding. They are: %s", text, known.text);
}

void goal_override_policy(struct goal *goal)
{
	const struct cost_spec *cost = &goal->cost;
	struct policy *policy = &goal->policy;
	uint64_t kib = list_first(&cost->memory_kib, list_first(&cost->m_cost, 0));

	if (kib)
		policy->min_memory_kib = policy->max_memory_kib = kib;
	if (cost->min_memory_kib)
		policy->min_memory_kib = cost->min_memory_kib;
	if (policy->min_memory_kib > policy->max_memory_kib)
		policy->max_memory_kib = 0;
	if (!goal_is_policys(goal))
		policy->min_time_ms = policy->max_wait_ms = policy->target_ms = 0;
	if (goal_names_pbkdf2(goal)) {
		policy->kdf = KDF_PBKDF2;
		policy->min_memory_kib = 0;
	} else if (cost->kdfs && strcasecmp(cost->kdfs, "argon2i") == 0) {
		policy->kdf = KDF_ARGON2I;
	} else if (cost->kdfs || (policy->min_memory_kib && policy->kdf == KDF_PBKDF2)) {
		policy->kdf = KDF_ARGON2ID;
	}
	policy->has_kdf |= cost->kdfs != NULL;
}

void goal_complete_for_write(struct goal *goal)
{
	struct cost_spec *cost = &goal->cost;
	struct policy *policy = &goal->policy;

	cost->auto_least_kib = policy->min_memory_kib;
	cost->auto_most_kib = policy->max_memory_kib;
	if (request_names_memory(cost) || !(goal->rules.is_minimum || policy->path))
		return;
	cost->auto_memory |= !cost->t_cost.count;
	if (!cost->t_cost.count || !request_is_for_argon2(cost))
		return;
	/* A given t_cost goes with the default memory, or with the nearest size in the range. */
	if (policy->max_memory_kib && policy->max_memory_kib < DEFAULT_MEMORY_KIB)
		cost->memory_kib = (struct list){ &policy->max_memory_kib, 1 };
	if (policy->min_memory_kib > DEFAULT_MEMORY_KIB)
		cost->memory_kib = (struct list){ &policy->min_memory_kib, 1 };
}

uint64_t goal_portable_kib(const struct goal *goal, const struct volume_boot *boot,
			   const struct keyslot_cost *now)
{
	if (boot->named || goal->tells_memory)
		return 0;
	if (now->family == KDF_PBKDF2)
		return PORTABLE_KIB;
	if (now->cost.memory_kib < STRENGTH_LEAST_ARGON2_KIB)
		return AUTO_MEMORY_FLOOR_KIB;
	return now->cost.memory_kib;
}

uint64_t goal_portable_kib_within(const struct goal *goal, const struct volume_boot *boot,
				  const struct keyslot_cost *now, uint64_t room_kib)
{
	uint64_t kib = goal_portable_kib(goal, boot, now), half_kib = room_kib / 2;

	if (now->cost.memory_kib <= room_kib)
		return kib;
	return MIN(kib, MAX(half_kib - half_kib % KIB_PER_MIB, AUTO_MEMORY_FLOOR_KIB));
}

static void widen_to_minimum(const struct goal *goal, const struct result *result,
			     struct margin *margin)
{
	const struct cell *cell = &result->cell;

	margin->is_rough = true;
	margin->any_threads = !goal->cost.threads.count;
	margin->tolerance *= MINIMUM_TOLERANCE_FACTOR;
	if (cell->default_target)
		margin->tolerance = MINIMUM_DEFAULT_TOLERANCE;
	margin->least_kib = cell->floor_to_fit_kib;
	if (!cell->default_memory && !cell->floor_for_time_kib)
		margin->least_kib = result->cost.memory_kib;
	margin->most_kib = margin->may_lower ? cell->cost.memory_kib : UINT64_MAX;
}

/* Whether the search chose the size, or could have on a slightly slower day. */
static bool memory_is_free(const struct result *result, bool is_final)
{
	return result->adjusted_memory || result->cell.auto_memory ||
	       (result->cell.floor_for_time_kib && !isnan(result->cell.target_ms) &&
		(!is_final || result->cost.t_cost == result->least.t_cost));
}

struct margin goal_margin(const struct goal *goal, const struct result *result, uint64_t room_kib,
			  bool is_final, bool may_lower)
{
	const struct cell *cell = &result->cell;
	struct margin margin = { .answer = result_keyslot_cost(result),
				 .is_final = is_final,
				 .is_exact = isnan(cell->target_ms),
				 .is_rough = goal->cost.auto_memory,
				 .may_lower = may_lower,
				 .tolerance = cell->tolerance };

	if (!is_final && !margin.is_exact)
		margin.answer.cost.t_cost = cell->kdf->scale.max_t_cost;
	if (goal->rules.is_minimum) {
		widen_to_minimum(goal, result, &margin);
	} else if (memory_is_free(result, is_final)) {
		margin.least_kib = cell->floor_to_fit_kib;
		margin.most_kib = MIN(cell->asked_memory_kib, room_kib);
		if (cell->auto_memory)
			margin.most_kib = cell->cost.memory_kib;
	}
	return margin;
}

/* Each of two calibrations may be off by the tolerance, and the machine may drift between them. */
static double least_repeatable_ratio(const struct margin *margin)
{
	double each = 1 - MIN(margin->tolerance, 0.25);

	return MIN(each * each / (1 + DRIFT_MARGIN), 1 - margin->tolerance);
}

static double work_ratio(const struct kdf_cost *has, const struct kdf_cost *needs)
{
	return keyslot_work(has) / keyslot_work(needs);
}

/* The search never finds quite the same size twice, so a size near its answer is as good. */
static bool admits_other_size(const struct margin *margin, const struct keyslot_cost *cost)
{
	const struct kdf_cost *has = &cost->cost, *needs = &margin->answer.cost;
	double least = least_repeatable_ratio(margin), ratio = work_ratio(has, needs);

	if (cost->family != margin->answer.family || has->threads != needs->threads ||
	    !margin->least_kib || has->memory_kib < margin->least_kib ||
	    has->memory_kib > margin->most_kib ||
	    (margin->is_exact && has->t_cost != needs->t_cost))
		return false;
	if (!margin->is_final)
		return true;
	if ((double)has->memory_kib < least * least * (double)needs->memory_kib || ratio < least)
		return false;
	if (margin->may_lower)
		return ratio <= 1 / least;
	return margin->is_rough || ratio <= 1 / (least * least);
}

static bool admits_within(const struct margin *margin, struct keyslot_cost cost, double least_ratio,
			  double most_ratio)
{
	double ratio = work_ratio(&cost.cost, &margin->answer.cost);

	if (margin->any_threads)
		cost.cost.threads = margin->answer.cost.threads;
	if (admits_other_size(margin, &cost))
		return true;
	if (!keyslot_same_shape(&cost, &margin->answer))
		return false;
	if (margin->is_exact)
		return cost.cost.t_cost == margin->answer.cost.t_cost;
	return !margin->is_final ||
	       (ratio >= least_ratio && (ratio <= most_ratio || !margin->may_lower));
}

bool margin_admits(const struct margin *margin, const struct keyslot_cost *cost)
{
	if (margin->is_rough)
		return margin_admits_repeat(margin, cost);
	return admits_within(margin, *cost, 1 - margin->tolerance, 1 + margin->tolerance);
}

bool margin_admits_repeat(const struct margin *margin, const struct keyslot_cost *cost)
{
	double least = least_repeatable_ratio(margin);

	return admits_within(margin, *cost, least, 1 / MAX(least, 0.5));
}

bool margin_may_take_for_drift(double ratio)
{
	const struct margin usual = { .tolerance = DEFAULT_TOLERANCE };

	/* The machine may also drift until the retune. */
	return MAX(ratio, 1 / ratio) < (1 + DRIFT_MARGIN) / least_repeatable_ratio(&usual);
}

bool goal_trusts_times(const struct goal *goal, const struct timings *timings)
{
	return goal->cost.allow_disturbed || !timings_disturbance(timings);
}

const char *goal_offer_weaker(const struct goal *goal, const struct timings *timings,
			      const char *offer)
{
	if (goal_trusts_times(goal, timings))
		return offer;
	return "measure again when nothing disturbs the runs";
}
