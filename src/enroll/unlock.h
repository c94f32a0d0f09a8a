// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "enroll/job.h"

/*
 * Reads the existing passphrase and sets job->holding to what it opens. An interrupted retune has
 * to be finished before anything else, so only PASSPHRASE_ONLY, which is a retune's, gets past one.
 */
int unlock(struct job *job, enum passphrase_kind kind);
