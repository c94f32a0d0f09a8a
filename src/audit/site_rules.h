// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/keyslot.h"

/* What a policy file asks of each passphrase's keyslot. A number that is 0 sets no rule. */
struct site_rules {
	const char *path; /* NULL if there is no policy file */
	bool has_kdf;
	enum kdf_family kdf; /* the least that passes */
	uint64_t min_memory_kib, max_memory_kib;
	uint64_t min_time_ms, max_wait_ms, target_ms;
};

static inline enum kdf_family site_least_kdf(const struct site_rules *site)
{
	return site->has_kdf ? site->kdf : KDF_ARGON2ID;
}

static inline bool site_has_times(const struct site_rules *site)
{
	return site->min_time_ms || site->max_wait_ms || site->target_ms;
}

/* A site that accepts PBKDF2 may have a reason for it, so a write leaves such a keyslot its KDF. */
static inline bool site_keeps_pbkdf2(const struct site_rules *site, const struct keyslot *keyslot)
{
	return site_least_kdf(site) == KDF_PBKDF2 && keyslot && keyslot->kdf.family == KDF_PBKDF2;
}
