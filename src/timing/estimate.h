// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "audit/audit.h"
#include "timing/timings.h"

/* How long existing keyslots take on the machine that unlocks, from a few short runs. */

/* The whole attempt: KDF, anti-forensic stripes and digest. */
int estimate_keyslot(struct timings *timings, const struct keyslot *keyslot, struct estimate *out);

/* Every model includes the cheapest digest. This is what the volume's own digest adds to that. */
int estimate_digest_ms(struct timings *timings, const struct keyslot *keyslot, double *out_ms);

/* estimate_keyslot() for an audit. */
struct keyslot_timer estimate_timer(struct timings *timings);
