// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/plan.h"

/*
 * The steps of a plan, each chosen from what the header holds. A rehearsal takes them on a copy in
 * memory and the writer on the device, so the two cannot disagree.
 */

enum role {
	ROLE_OLD,
	ROLE_SPARE,
	ROLE_NEW,
	ROLES,
};

enum action {
	ACTION_ADD,
	ACTION_BIND,
	ACTION_SET_PRIORITY,
	ACTION_MARK,
	ACTION_REMOVE,
	ACTION_FINISH,
};

struct plan_step {
	enum action action;
	struct plan_keyslot *subject;
	int token; /* to bind */
	/* The keyslot that has to open before the step is taken, or NULL. */
	const struct keyslot *survivor;
	/* If that does not open, it is removed instead, provided that this one opens. */
	const struct keyslot *fallback;
	bool can_wait; /* the keyslot's own number opens the volume until the step is taken */
};

/* Moves the plan to free numbers where others have taken its own. Fails if there are none. */
int steps_next(struct plan *plan, const struct header *header, struct plan_step *out);

/* The bound keyslot that has the planned number and salt, or NULL. */
const struct keyslot *steps_find(const struct plan_keyslot *planned, const struct header *header);

/*
 * Finds the keyslots of a plan that was read from the header, by role. Returns false, and none, if
 * there are none or if no interrupted write could have left them.
 *
 * The library draws a salt as it writes, so a crash can come before the plan has it. A keyslot with
 * the planned number and cost is found then too, and only the passphrase can tell whose it is.
 */
bool steps_locate(const struct plan *plan, const struct header *header,
		  const struct keyslot *out[ROLES]);
