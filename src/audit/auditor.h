// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "audit/audit.h"
#include "audit/goal.h"
#include "audit/inventory.h"

/* Takes a header through an audit: surveys it for each opener, times it, and has it judged. */
struct auditor {
	const struct goal *goal;
	struct timings *timings;
	struct keyslot_timer timer; /* zeroed if nothing is timed */
};

/*
 * For a zeroed device whose `openers` and `keys` are set. It fails only without memory; a keyslot
 * that cannot be timed gives its stage an `untimed`.
 */
int auditor_judge(const struct auditor *auditor, const struct header *header,
		  struct audited_device *device);

/*
 * Reads the header of a volume, completes `listed`, which has to outlive `out`, and audits it.
 * With `tries_key_file`, it finds the keyslots that the boot's key files open.
 */
int auditor_examine(const struct auditor *auditor, struct listed_volume *listed,
		    struct opener_claim claim, bool tries_key_file, struct audited_device *out);
