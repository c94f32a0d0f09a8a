// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "plan/plan.h"

/* Which changes are held back for the sake of an unattended unlock. */
struct hold {
	enum {
		HOLD_NOTHING,
		HOLD_KEY_FILES,
		HOLD_THOSE_AHEAD,
	} extent;
	int slowed;     /* the keyslot of that unlock */
	uint32_t ahead; /* a bit for each that would be tried before it */
};

/* Returns true, and holds back more, if the planned changes slow such an unlock and that may help.
 */
bool order_hold_more(const struct disk *disk, struct hold *hold);

/*
 * A rewritten LUKS2 keyslot is tried last among those of its priority. This puts the changes in the
 * order that keeps the keyslots in theirs, and gives them priorities where that is not enough.
 */
void order_changes(struct disk *disk, const struct hold *hold);

/* A keyslot of an unattended unlock whose wait the plan makes longer, or NULL. */
const struct change *order_find_slowed(const struct disk *disk);

/* What the plan adds to the keyslot's wait in Linux, or NAN. */
double order_added_ms(const struct disk *disk, const struct change *change);
