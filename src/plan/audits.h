// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "plan/plan.h"

/* The audits of a volume before and after its changes, by the plan's goal. */

/* Otherwise they time only what bears on a change, and so need its rehearsal first. */
static inline bool audits_time_all(const struct goal *goal)
{
	return goal->rules.audits_all || policy_has_times(&goal->policy);
}

int audits_now(struct disk *disk);

/* `header` is what the changes would leave, or what they have left. */
int audits_after(struct disk *disk, const struct header *header);
