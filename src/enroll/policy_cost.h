// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "enroll/job.h"

/* Audits a retune's keyslot by the policy file, and sets the job's result from that. */
int policy_cost_choose(struct job *job);
