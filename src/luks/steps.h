// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/journal.h"

/*
 * The steps of a journal, each chosen from what the header holds. A rehearsal takes them on a copy
 * in memory and the writer on the device, so both take the same.
 */

/* Far more than binding every token twice takes. */
#define STEPS_MAX 200

enum role {
	ROLE_OLD,
	ROLE_SPARE,
	ROLE_NEW,
	ROLE_INTERIM, /* only a crash leaves it, and it is no part of the table of steps */
	ROLES,
};

enum action {
	ACTION_ADD,
	ACTION_BIND,
	ACTION_SET_PRIORITY,
	ACTION_MARK,
	ACTION_REMOVE,
	ACTION_REPLACE, /* derives the new keyslot, and only then puts it in the old one's place */
	ACTION_FINISH,
};

struct journal_step {
	enum action action;
	struct journal_keyslot *subject;
	int token; /* to bind */
	/* The keyslot that has to open before the step is taken, or NULL. */
	const struct keyslot *survivor;
	/* If that does not open, it is removed instead, provided that this one opens. */
	const struct keyslot *fallback;
	bool can_wait; /* the keyslot's own number opens the volume until the step is taken */
};

/* Moves the journal to free numbers where others have taken its own. Fails if there are none. */
int steps_next(struct journal *journal, const struct header *header, struct journal_step *out);

static inline struct journal_keyslot *steps_entry(const struct journal *journal, enum role role)
{
	const struct journal_keyslot *entries[ROLES] = { &journal->old, &journal->spare,
							 &journal->new, &journal->interim };

	return (struct journal_keyslot *)entries[role];
}

/* The bound keyslot that has the recorded number and salt, or NULL. */
const struct keyslot *steps_find(const struct journal_keyslot *entry, const struct header *header);

/*
 * Finds the keyslots of a journal that was read from the header, by role. Returns false, and none,
 * if there are none or if no interrupted write could have left them.
 *
 * The library draws a salt as it writes, so a crash can come before the journal has it. A keyslot
 * with the recorded number and cost is found then too, and only the passphrase tells whose it is.
 */
bool steps_locate(const struct journal *journal, const struct header *header,
		  const struct keyslot *out[ROLES]);

/* A bit for each keyslot of an interrupted retune or change-key. */
uint32_t steps_pending(const struct journal *journal, const struct header *header);
