// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "enroll/job.h"

/* Asks, and puts the answer into the job's spec, so that the same question does not come again. */
int question_ask(struct job *job, const struct rehearsal *rehearsal, enum question question);
