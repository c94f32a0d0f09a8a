// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "audit/findings.h"

/* Sets the policy's site rules, and adds to what it ignores. `path` has to outlive it. */
int policy_file_read(const char *path, struct audit_policy *policy);

/* The same for a text in memory, which this changes. */
int policy_file_parse(char *text, struct audit_policy *policy);
