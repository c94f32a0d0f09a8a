// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "enroll/job.h"

/*
 * Reads the existing passphrase and sets job->holding to what it opens. An interrupted retune has
 * to be finished before anything else, so only PASSPHRASE_ONLY, which is a retune's, gets past one.
 */
int unlock(struct job *job, enum passphrase_kind kind);

/* The same with the passphrase that the volume has: where no write is pending, and where one is. */
int unlock_again(struct job *job);
int unlock_resume(struct job *job);

/* Whether the header has the keyslots of an interrupted retune or change-key. */
bool unlock_is_pending(const struct job *job);
int unlock_refuse_pending(const struct job *job);
