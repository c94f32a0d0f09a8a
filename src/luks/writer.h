// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/plan.h"
#include "luks/volume.h"

/*
 * Carries out a plan with the volume's passphrase and volume key. A keyslot is destroyed only if
 * the plan names its salt, and another has opened in this run from a fresh copy of the header.
 *
 * On success, plan->new is the finished keyslot, and the plan's token is gone. After a deferred
 * signal it fails with -EINTR where it is safe to stop, which may be nowhere before the end.
 */
int writer_finish(struct volume *volume, struct plan *plan);
