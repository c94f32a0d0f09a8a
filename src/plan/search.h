// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "plan/plan.h"

/* Finds a cost for one keyslot. The spec's lists may point into it, so it must stay where it is. */
struct search {
	struct timings *timings;
	const struct keyslot *old;    /* or NULL for an added key */
	const struct keyslot *digest; /* any keyslot with the volume's digest, or NULL */
	uint32_t key_length;
	struct cost_spec spec;
	uint64_t target_ms, memory_kib, t_cost, threads;
};

void search_set_target(struct search *search, double ms);
void search_set_t_cost(struct search *search, uint64_t t_cost);

/* Makes the memory fit, and times nothing. These all fail unless `out` gets a cost. */
int search_fit(struct search *search, struct result *out);

int search_solve(struct search *search, struct result *out);

/* Raises `out` to the old keyslot's memory, and then its t_cost until it is no weaker. */
int search_no_weaker(struct search *search, struct result *out);

/* The cost that suits the policy's target best, among those that take an `allowed` time. */
int search_within(struct search *search, const struct policy *policy, struct time_range allowed,
		  struct result *out);

/* How the result is weaker than the old keyslot, or NULL. */
const char *search_how_weaker(const struct search *search, const struct result *result);

/* Gives a change the cost of its old keyslot, and makes its result describe that. */
void search_keep(struct plan *plan, struct change *change);

/* Refuses a goal that no keyslot could have. Nothing is measured. */
int search_check_goal(struct plan *plan);

/* Refuses a size that was asked for and that no opener has. It needs no key. */
int search_check_memory(struct plan *plan, struct result *out);
