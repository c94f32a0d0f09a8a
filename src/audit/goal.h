// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "audit/findings.h"
#include "timing/request.h"

/* What a keyslot should be. judge_goal.c holds a header to that, and goal.c a single cost. */

/* The user's policy file. A number that is 0 sets no rule. */
struct policy {
	const char *path; /* NULL if there is none */
	bool has_kdf;
	enum kdf_family kdf; /* the least that passes */
	uint64_t min_memory_kib, max_memory_kib;
	uint64_t min_time_ms, max_wait_ms, target_ms;
};

/* How a goal meets the keyslots. With none of these, the user has picked one for this very cost. */
struct goal_rules {
	bool keeps_cost;      /* each part of it that no option names */
	bool keeps_priority;  /* even if the keyslot is then tried later, unless a person objects */
	bool is_minimum;      /* a keyslot above it stays, and more drift is allowed */
	bool is_for_all_keys; /* so an option applies only to the keyslots that it suits */
	bool skips_failures;  /* a keyslot or a volume that fails stays as it is */
	bool keeps_waits; /* by the order, the priorities, and no more time for the boot's keys */
	bool converts_luks1; /* where that is safe */
	bool audits_all; /* all keyslots are timed and judged, as by an audit without the keys */
};

struct goal {
	struct cost_spec cost;  /* from the options */
	double total_target_ms; /* or 0 */
	bool random_key;
	struct policy policy;
	uint64_t ignored[FINDING_KINDS]; /* a bit for each keyslot, and one above for no keyslot */
	struct goal_rules rules;
	/* --mem, --unlock-mem, a profile or a policy says how much memory a keyslot may take. */
	bool tells_memory;
	struct line opener_options; /* for the commands that mend findings */
};

/* Adds "ID" or "ID:KEYSLOT" to the findings that are ignored. */
int goal_ignore(const char *text, struct goal *goal);

/* Takes out the policy's rules that an option overrides. */
void goal_override_policy(struct goal *goal);

/* A minimum and a policy take the most memory that they may. The goal must then stay where it is.
 */
void goal_complete_for_write(struct goal *goal);

/*
 * A volume that no boot names may be opened on a smaller machine than this one. Returns the most
 * memory that an upgrade or a fix gives a keyslot that has this cost now, or 0 for no such limit.
 */
uint64_t goal_portable_kib(const struct goal *goal, const struct volume_boot *boot,
			   const struct keyslot_cost *now);

/* The same for a keyslot that may exceed this machine's room, and so gets its fix on another. */
uint64_t goal_portable_kib_within(const struct goal *goal, const struct volume_boot *boot,
				  const struct keyslot_cost *now, uint64_t room_kib);

/* Disturbed runs make a keyslot look too slow, so no advice to weaken one may rest on them. */
bool goal_trusts_times(const struct goal *goal, const struct timings *timings);

/* `offer` is a clause that names --allow-weak. Returns it, or one that asks for better times. */
const char *goal_offer_weaker(const struct goal *goal, const struct timings *timings,
			      const char *offer);

static inline enum kdf_family policy_least_kdf(const struct policy *policy)
{
	return policy->has_kdf ? policy->kdf : KDF_ARGON2ID;
}

static inline bool policy_has_times(const struct policy *policy)
{
	return policy->min_time_ms || policy->max_wait_ms || policy->target_ms;
}

/* With a time among the options, a policy only sets the range of the memory. */
static inline bool goal_is_policys(const struct goal *goal)
{
	return goal->policy.path && !goal->cost.target_ms.count && !goal->cost.t_cost.count &&
	       !goal->total_target_ms;
}

static inline bool goal_names_pbkdf2(const struct goal *goal)
{
	return goal->cost.kdfs && strcasestr(goal->cost.kdfs, "pbkdf2");
}

/* Whether the user is content with PBKDF2, so that LUKS2 would gain nothing. */
static inline bool goal_takes_pbkdf2(const struct goal *goal)
{
	return goal_names_pbkdf2(goal) || policy_least_kdf(&goal->policy) == KDF_PBKDF2;
}

/* The costs that are as good as a calibration's answer, so that a keyslot with one can stay. */
struct margin {
	struct keyslot_cost answer;
	bool is_final;  /* until then, the memory and the t_cost are the most that they can be */
	bool is_exact;  /* the t_cost has to be the answer's */
	bool is_rough;  /* a second search may have given it, so anything about as strong will do */
	bool may_lower; /* a costlier keyslot is to be brought down to the answer */
	bool any_threads;
	double tolerance;
	uint64_t least_kib, most_kib; /* the other sizes that may do, or 0 */
};

/* `room_kib` is the most memory that the KDF can have. */
struct margin goal_margin(const struct goal *goal, const struct result *result, uint64_t room_kib,
			  bool is_final, bool may_lower);

/* Before the answer is final: whether the cost might do. */
bool margin_admits(const struct margin *margin, const struct keyslot_cost *cost);

/* The same for a cost that an earlier run of this very command may have found. */
bool margin_admits_repeat(const struct margin *margin, const struct keyslot_cost *cost);

/* Whether a later retune with --mem auto may keep a keyslot of this ratio to its target. */
bool margin_may_take_for_drift(double ratio);
