// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "plan/plan.h"

/* Finds the keyslot that a key of the user's is meant for. */

/* Asks for a key, which lasts as long as the plan. */
int unlock_ask(struct plan *plan, enum passphrase_kind kind, const struct given_key **out);

/* The same, and enters it into the volume's table. */
int unlock_ask_for(struct disk *disk, enum passphrase_kind kind, struct key **out);

/* Refuses what no key could make work: the named keyslot, or another's interrupted write. */
int unlock_check(const struct disk *disk, enum operation operation);

/* Tries the boot's keys as Linux would, and also on these keyslots. */
int unlock_try_boots_keys(struct disk *disk, uint32_t also);

/* The named keyslot, or else the first that the key opens in a usual unlock. */
int unlock_find(struct disk *disk, struct key *key, const struct keyslot **out);

/* Gets the volume key, from its file, a token or a passphrase. */
int unlock_authorise(struct disk *disk);

/* The key has to open a keyslot other than the named one, and best one that opens at boot. */
int unlock_authorise_removal(struct disk *disk, struct key *key);

/* Adds the change of the key's keyslot, or of `ended`'s if that is not NULL. It may be resumed. */
int unlock_add_change(struct disk *disk, enum operation operation, struct key *key,
		      struct key *ended);
