// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "audit/findings.h"
#include "enroll/inquiry.h"

/* The cost that a policy file gives a keyslot. Only what the audit finds is mended. */

/* What an audit by that policy has said about one keyslot. */
struct policy_verdict {
	uint32_t findings; /* a bit for each of the COST_FINDINGS */
	struct time_range allowed;
};

static inline struct policy_verdict policy_verdict_of(const struct audited_device *device,
						      int keyslot)
{
	return (struct policy_verdict){ findings_about(device, keyslot) & COST_FINDINGS,
					device->allowed[keyslot] };
}

/* With a time on the command line, the usual rules decide within the policy's range of memory. */
static inline bool by_policy_decides(const struct audit_policy *policy,
				     const struct cost_spec *cost)
{
	return policy && !cost->target_ms.count && !cost->t_cost.count;
}

/*
 * Returns 1 if the keyslot is to get `out`, or 0 if it stays. `out_remark` says why any finding
 * remains. Fails if no cost can meet the policy.
 */
int by_policy_decide(const struct audit_policy *policy, const struct policy_verdict *verdict,
		     struct inquiry *inquiry, struct result *out, struct line *out_remark);

/* The sentences that refuse such a result because it is weaker, or "". */
struct line by_policy_why_weaker(const struct inquiry *inquiry, const struct result *result);
