// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/keyslot.h"
#include "timing/timings.h"

/* Fails for a keyslot that does not fit in memory now, or that would take over an hour. */
int verify_check(const struct timings *timings, const struct keyslot *keyslot, double expected_ms);

/* Times one try of a wrong key on a copy of the header, which takes as long as an unlock. */
int verify_keyslot(const char *header_path, const struct keyslot *keyslot, double expected_ms,
		   double *out_ms);
