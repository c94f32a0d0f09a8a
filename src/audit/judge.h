// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "audit/findings.h"

/* Adds the findings to a surveyed device. It fails only without memory. */
int judge_device(const struct audit_policy *policy, struct audited_device *device);

/* The rest is shared by the files that make findings. */

struct judge {
	const struct audit_policy *policy;
	struct audited_device *device;
	struct line path; /* as a shell word */
	int error;
};

void judge_report(struct judge *judge, enum finding_kind kind, int keyslot, struct line message,
		  struct line fix);

/* What concerns single keyslots, and what concerns the header as a whole. */
void judge_keyslots(struct judge *judge);
void judge_header(struct judge *judge);

/* The options that make a retune of this keyslot meet the policy. */
struct line judge_cost_options(const struct judge *judge, const struct keyslot *keyslot);
