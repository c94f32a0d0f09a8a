// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "audit/findings.h"
#include "cli/options.h"
#include "timing/request.h"

/* Reads --policy, if it is given, and takes out the rules that an option overrides. */
int policy_of(const struct options *options, struct audit_policy *out);

/* The same for a write, whose cost then takes the most memory within the policy's range. */
int policy_for_write(const struct options *options, struct audit_policy *out,
		     struct cost_spec *cost);
