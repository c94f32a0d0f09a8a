// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "cli/options.h"
#include "luks/header.h"
#include "measure/cgroup.h"

/* What will open the keyslot: cryptsetup on the host, or GRUB. */

#define UNLOCKER_KDFS_MAX 16
/* One firmware with 973 MiB in one piece could not give GRUB 1 GiB. */
#define GRUB_MEMORY_KIB_MAX (900 * KIB_PER_MIB)

/* The KDFs handed out so far. */
struct unlocker {
	struct kdf kdfs[UNLOCKER_KDFS_MAX];
	struct label names[UNLOCKER_KDFS_MAX];
	size_t count;
};

static inline bool unlocker_is_grub(const struct options *options)
{
	return options->unlocker == UNLOCKER_GRUB;
}

/* The code that the unlocker runs for such a keyslot. `hash` is PBKDF2's, and may be any. */
int unlocker_kdf(const struct options *options, struct unlocker *unlocker, enum kdf_family family,
		 const char *hash, const struct kdf **out);

/* Narrows a KDF's limits to what LUKS2 can store. Fails if it can store none of it. */
int unlocker_restrict_to_keyslots(struct kdf *kdf);

/* Applies --unlock-mem. */
void unlocker_limit_memory(const struct options *options, struct memory_room *room);

/* As header_order_tried(), for this unlocker. */
size_t unlocker_order_tried(const struct options *options, const struct header *header,
			    const struct keyslot *out[KEYSLOTS_MAX]);

/* Says what the times mean, and what GRUB can open. */
void unlocker_explain(const struct options *options, bool uses_argon2);
