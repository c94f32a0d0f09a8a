// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/keyslot.h"

/* How long existing keyslots take on the machine that unlocks, from a few short runs. */

struct timings;

struct estimate {
	double ms;           /* NAN if it is not known */
	bool scaled;         /* from other memory sizes, and so rougher */
	const char *profile; /* that decided it, or NULL */
};

struct keyslot_timer {
	/* A number of -1 is for a derivation outside of any keyslot. */
	int (*time)(void *context, const struct keyslot *keyslot, struct estimate *out);
	void *context;
};

/* The whole attempt: KDF, anti-forensic stripes and digest. */
int estimate_keyslot(struct timings *timings, const struct keyslot *keyslot, struct estimate *out);

/* Every model includes the cheapest digest. This is what the volume's own digest adds to that. */
int estimate_digest_ms(struct timings *timings, const struct keyslot *keyslot, double *out_ms);

/* estimate_keyslot() for an audit. */
struct keyslot_timer estimate_timer(struct timings *timings);
