// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "enroll/job.h"

/* The cost that a job asks for, which comes from its spec alone. */

int cost_calibrate(struct job *job);

struct wanted cost_wanted(struct job *job);

/* Makes the result describe the keyslot's cost, which may be one that was near enough to keep. */
void cost_restate(struct job *job, const struct keyslot *keyslot);
