// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "plan/plan.h"

/*
 * What is believed of a journal. Anybody can import a token without a passphrase, so it is only a
 * hint of where a write had got to: which keyslots, their number, priority and token bindings. Its
 * costs serve to recognise a keyslot, and its cipher and hashes are never read.
 */

/* Fails if there is an interrupted retune or change-key, which comes before anything else. */
int resume_require_finished(const struct disk *disk);

/* Refuses so, unless this operation on the named keyslot finishes it, or removes none of it. */
int resume_check(const struct disk *disk, enum operation operation);
int resume_check_removal(const struct disk *disk, const struct header *after);

bool resume_is_same_request(const struct disk *disk, const struct journal *journal);

/* The key for an interrupted retune that the volume has: its spare's, or else another's. */
int resume_pick_key(const struct disk *disk, struct key **out);

/*
 * Tries the key on the keyslots of an interrupted write. Returns 1 and those that are its own, 0 if
 * the write is another key's, or a failure. `ended` is the old key of a change-key, or NULL.
 */
int resume_find(struct disk *disk, struct key *key, const struct key *ended,
		struct own_keyslots *out);

/* Gives an added key the keyslot that an earlier run of the same command wrote, or a number. */
int resume_add_key(struct disk *disk, struct change *change);
