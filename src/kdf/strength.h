// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "kdf/kdf.h"

/* With less than this, no number of passes meets the published minimum. */
#define STRENGTH_LEAST_ARGON2_KIB (7 * KIB_PER_MIB)

/*
 * If the cost is below the minimums of the OWASP Password Storage Cheat Sheet, returns the
 * minimum in words; otherwise NULL. `hash` matters to PBKDF2 only.
 */
const char *strength_missed_minimum(enum kdf_family family, const char *hash,
				    const struct kdf_cost *cost);

/* That minimum for PBKDF2. */
uint32_t strength_least_iterations(const char *hash);

/* The ceiling: the most guesses a second that one RTX 4090 makes, by published figures; or NAN. */
double strength_guesses_per_s(enum kdf_family family, const char *hash,
			      const struct kdf_cost *cost);

/* What hashcat is likely to make on that card, which holds only so many guesses at once; or NAN. */
double strength_likely_guesses_per_s(enum kdf_family family, const char *hash,
				     const struct kdf_cost *cost);

/* That second limit alone, for Argon2 on a card with this much memory. */
double strength_card_guesses_per_s(uint64_t card_kib, const struct kdf_cost *cost);
