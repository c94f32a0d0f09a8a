// SPDX-License-Identifier: GPL-2.0-or-later
#include "enroll/by_policy.h"

#include "base/units.h"
#include "kdf/strength.h"

/* A time that the policy leaves open keeps this far from its limits, to allow for drift. */
#define CLEARANCE 1.5

static double aim_ms(const struct site_rules *site, struct time_range allowed)
{
	double low_ms = (double)site->min_time_ms * CLEARANCE,
	       high_ms = allowed.most_ms / CLEARANCE;

	if (site->target_ms && (double)site->target_ms <= allowed.most_ms)
		return (double)site->target_ms;
	if (low_ms > high_ms)
		return sqrt(low_ms * high_ms);
	return fmin(fmax((double)(site->target_ms ?: DEFAULT_TARGET_MS), low_ms), high_ms);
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
	return kdf->family == KDF_PBKDF2 ? MAX(t_cost, strength_least_iterations(kdf->hash))
					 : t_cost;
}

static int solve_within(const struct site_rules *site, struct time_range allowed,
			struct inquiry *inquiry, struct result *out)
{
	int r;

	inquiry_set_target(inquiry, aim_ms(site, allowed));
	inquiry->spec.allow_slower = true;
	r = inquiry_solve(inquiry, out) ?: result_check(out);
	if (r < 0 || t_cost_within(out, allowed) == out->cost.t_cost)
		return r;
	return inquiry_solve_for_t_cost(inquiry, t_cost_within(out, allowed), out);
}

static bool is_too_slow(const struct audit_policy *policy, const struct policy_verdict *verdict,
			const struct result *result)
{
	return result->predicted_ms > verdict->allowed.most_ms * (1 + policy->tolerance);
}

static bool exceeds_limit(const struct site_rules *site, const struct policy_verdict *verdict,
			  const struct keyslot *old)
{
	return verdict->findings & (1U << FINDING_POLICY_WAIT | 1U << FINDING_TOO_LARGE) ||
	       (verdict->findings & 1U << FINDING_POLICY_MEMORY && site->max_memory_kib &&
		old->kdf.cost.memory_kib > site->max_memory_kib);
}

/* The keyslot keeps its strength wherever the policy's limits allow that. */
static int keep_strength(const struct audit_policy *policy, const struct policy_verdict *verdict,
			 struct inquiry *inquiry, struct result *result)
{
	uint64_t least_kib = MAX(inquiry->old->kdf.cost.memory_kib, policy->site.min_memory_kib);
	struct result raised = *result;
	int r;

	if (!inquiry_how_weaker(result, inquiry->old) ||
	    result->cell.kdf->family < inquiry->old->kdf.family ||
	    exceeds_limit(&policy->site, verdict, inquiry->old))
		return 0;
	r = inquiry_solve_no_weaker(inquiry, &raised);
	/* A pass takes less time for each KiB at a smaller size. */
	if (r == 0 && is_too_slow(policy, verdict, &raised) && least_kib < raised.cost.memory_kib) {
		raised.cost = (struct kdf_cost){ .memory_kib = least_kib };
		r = inquiry_solve_no_weaker(inquiry, &raised);
	}
	if (r == 0 && !is_too_slow(policy, verdict, &raised))
		*result = raised;
	return r;
}

/* The findings that this cost would have too. */
static uint32_t unmended(const struct site_rules *site, const struct keyslot_cost *cost)
{
	return (uint32_t)(cost->family < site_least_kdf(site)) << FINDING_WEAK_KDF |
	       (uint32_t)(keyslot_missed_minimum(cost) != NULL) << FINDING_BELOW_MINIMUM |
	       (uint32_t)(cost->cost.memory_kib < site->min_memory_kib) << FINDING_POLICY_MEMORY;
}

static int refuse_for_time(const struct policy_verdict *verdict, const struct result *result)
{
	const struct keyslot_cost cost = result_keyslot_cost(result);
	bool is_over = result->predicted_ms > verdict->allowed.most_ms;

	return fail(
		-ERANGE,
		"the policy cannot be met here. The nearest cost (%s) takes %s, but %s %s.",
		keyslot_describe(&cost).text, format_time(result->predicted_ms).text,
		is_over ? "this keyslot's share of max-wait is" : "it has to take at least",
		format_time(is_over ? verdict->allowed.most_ms : verdict->allowed.least_ms).text);
}

/* --kdf and --threads win over the file, and so count like a finding. */
static bool differs_from_options(struct inquiry *inquiry)
{
	const struct keyslot_cost *old = &inquiry->old->kdf;
	struct cell cell;

	if ((!inquiry->kdf_was_named && !inquiry->spec.threads.count) ||
	    inquiry_make_cell(&inquiry->spec, inquiry->timings, &cell) < 0)
		return false;
	return cell.kdf->family != old->family
		       ? inquiry->kdf_was_named
		       : inquiry->spec.threads.count && cell.cost.threads != old->cost.threads;
}

int by_policy_decide(const struct audit_policy *policy, const struct policy_verdict *verdict,
		     struct inquiry *inquiry, struct result *out, struct line *out_remark)
{
	bool is_asked = differs_from_options(inquiry);
	struct keyslot_cost cost;
	int r;

	if (!verdict->findings && !is_asked)
		return 0;
	r = solve_within(&policy->site, verdict->allowed, inquiry, out)
		    ?: keep_strength(policy, verdict, inquiry, out);
	if (r < 0)
		return r;
	cost = result_keyslot_cost(out);
	if (cost.family < inquiry->old->kdf.family && !is_asked) {
		*out_remark = line_printf(
			"This boot needs PBKDF2, and a policy never puts that in place of Argon2.");
		return 0;
	}
	if (verdict->findings & unmended(&policy->site, &cost))
		*out_remark = line_printf(
			"%s",
			cost.family == KDF_PBKDF2
				? "The policy asks for Argon2, but LUKS1 has only PBKDF2."
				: "The policy leaves no cost that meets the published minimum.");
	if (!(verdict->findings & ~unmended(&policy->site, &cost)) && !is_asked)
		return 0;
	if (is_too_slow(policy, verdict, out) || out->predicted_ms < verdict->allowed.least_ms)
		return refuse_for_time(verdict, out);
	return 1;
}

struct line by_policy_why_weaker(const struct inquiry *inquiry, const struct result *result)
{
	const struct keyslot_cost cost = result_keyslot_cost(result);

	if (inquiry->may_lower || !inquiry_how_weaker(result, inquiry->old))
		return (struct line){ "" };
	return line_printf("To keep within the limits it would become %s, which is weaker. Raise "
			   "the limits, or add --allow-weak.",
			   keyslot_describe(&cost).text);
}
