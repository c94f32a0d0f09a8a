// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "enroll/job.h"

/*
 * Makes the job's request for the program that will really be given this passphrase, as far as the
 * system's files tell, and says what they tell.
 */
int defaults_follow_system(struct job *job);

/* Makes the request for GRUB, with the KDF that it can open unless the user has named one. */
int defaults_turn_to_grub(struct job *job);

/* Whether the cost that was given makes sense only for Argon2. */
bool defaults_cost_is_argon2s(const struct cost_spec *cost);
