// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "cli/timings.h"
#include "luks/keyslot.h"

/* How long existing keyslots take on the machine that unlocks, from a few short runs. */

struct estimate {
	double ms;
	bool scaled;         /* from other memory sizes, and so rougher */
	const char *profile; /* that decided it, or NULL */
};

/* The whole attempt: KDF, anti-forensic stripes and digest. */
int estimate_keyslot(struct timings *timings, const struct keyslot *keyslot, struct estimate *out);

/* What the volume's digest adds to the least one, which every model includes. */
int estimate_digest_ms(struct timings *timings, const struct keyslot *keyslot, double *out_ms);
