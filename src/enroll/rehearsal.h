// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "audit/findings.h"
#include "enroll/proposal.h"

/* A proposal carried out on a header in memory, and both headers as the audit sees them. */
struct rehearsal {
	const struct proposal *proposal;
	const struct audit_policy *policy;
	struct audited_device now, after;
	/* The passphrase's keyslot: now the first that opens, or NULL if it has none; and after. */
	const struct audited_keyslot *own_now, *own_after;
	uint32_t removed; /* a bit for each keyslot of `now` that goes */
	int spare;        /* the keyslot that stands in meanwhile, or -1 */
	bool derives;     /* the passphrase gets a new keyslot */
	bool needs_room;  /* a keyslot is added before any is removed */
	bool changes;     /* anything at all is written */
};

/* `out` starts zeroed, must stay where it is, and is to be freed also after a failure. */
int rehearse(const struct proposal *proposal, const struct header *header,
	     const struct audit_policy *policy, struct rehearsal *out);
void rehearsal_free(struct rehearsal *rehearsal);

/* A bit for each keyslot of others that is tried before `own`, which may be NULL. */
uint32_t rehearsal_ahead_of(const struct rehearsal *rehearsal, const struct audited_device *device,
			    const struct audited_keyslot *own);

/* Whether the passphrase loses a PBKDF2 keyslot and is left with Argon2. */
bool rehearsal_leaves_pbkdf2(const struct rehearsal *rehearsal);
