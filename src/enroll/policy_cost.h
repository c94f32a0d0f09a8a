// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "enroll/job.h"

/* Audits a retune's keyslot by the policy file, and makes the job's result the cost that follows.
 */
int policy_cost_choose(struct job *job);
