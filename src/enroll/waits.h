// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "enroll/job.h"

/*
 * Times the keyslots of a rehearsal that bear on the passphrase's wait, or all of them if somebody
 * will see the table. A time that cannot be had stays NAN.
 */
void waits_estimate(struct job *job, struct rehearsal *rehearsal);
