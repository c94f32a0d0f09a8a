// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "upgrade/state.h"

/*
 * A rewritten LUKS2 keyslot is tried last among those of its priority. This puts the steps in the
 * order that keeps the keyslots in theirs, and gives them priorities where that is not enough.
 */
void order_steps(struct disk *disk, double tolerance);

/* A keyslot of an unattended unlock whose wait the plan makes longer, or NULL. */
const struct slot *order_find_slowed(const struct disk *disk);
