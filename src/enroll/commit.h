// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "enroll/job.h"

#define COMMIT_SIGNAL_NOTICE "stopping as soon as it is safe."

/* Makes a proposal from the job as it is now. */
typedef int proposer(struct job *job, struct proposal *out);

/*
 * The one way to the disk. It rehearses the proposal, has it judged, shows it, asks, writes and
 * reports. The best case is judged before the calibration too, so that a refusal comes early.
 */
int commit(struct job *job, proposer *propose);
