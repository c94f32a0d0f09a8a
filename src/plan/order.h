// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "plan/plan.h"

/*
 * A rewritten LUKS2 keyslot is tried last among those of its priority. This puts the changes in the
 * order that keeps the keyslots in theirs, and gives them priorities where that is not enough.
 */
void order_changes(struct disk *disk, double tolerance);

/* A keyslot of an unattended unlock whose wait the plan makes longer, or NULL. */
const struct change *order_find_slowed(const struct disk *disk);

/* A bit for each keyslot that gets a new cost, and that Linux tries before this one afterwards. */
uint32_t order_ahead_of(const struct disk *disk, const struct change *change);

/* What the plan adds to the keyslot's wait in Linux, or NAN. */
double order_added_ms(const struct disk *disk, const struct change *change);
