// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "plan/plan.h"

/*
 * The guard of every change that ends a key. A way in is a key that an opener can get, and a
 * keyslot that this opener tries and this key opens. Whoever had one must have a proved one
 * afterwards, and the key that ends must not be one that the boot supplies by itself.
 */

/* Refuses to end a key that a token or the boot needs. `key` is NULL where the keyslot goes too. */
int ways_check_keyslot(const struct disk *disk, const struct keyslot *keyslot,
		       const struct key *key);

/* The same, and refuses what leaves an opener or a person no way in, or may do so unseen. */
int ways_check(const struct disk *disk, const struct change *change, const struct header *now,
	       const struct header *after, struct question *out_question);

/* Why it is not known that the boot can do without the key, as a clause; or "". */
struct line ways_doubt(const struct disk *disk, const struct change *change,
		       const struct header *now, const struct header *after);
