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

/* If the first keyslot cost is weaker than the second, returns in what way; otherwise NULL. */
const char *strength_weaker(enum kdf_family family, const struct kdf_cost *cost,
			    enum kdf_family other_family, const struct kdf_cost *other);
