// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/header.h"
#include "measure/cgroup.h"

/* The programs that open a volume at boot, and the rules by which each does it. */

/* In the order of the --unlocker option's words. */
enum unlocker_kind {
	UNLOCKER_HOST, /* libcryptsetup, in cryptsetup or systemd */
	UNLOCKER_GRUB,
};

struct unlocker_rules {
	const char *name;
	bool honours_prefer;
	bool stops_without_memory; /* a keyslot that does not fit ends the search */
	uint64_t memory_kib_max;   /* or 0 */
};

struct unlocker {
	enum unlocker_kind kind;
	const struct unlocker_rules *rules;
	struct memory_room room; /* for the KDF */
};

/* Its room is the program's own ceiling. The machine's limits are for the caller to add. */
struct unlocker unlocker_new(enum unlocker_kind kind);

/* Applies --unlock-mem, unless that is 0. */
void unlocker_limit_memory(uint64_t unlock_memory_kib, struct memory_room *room);

/* The keyslots that it tries a passphrase on, in that order. Returns their count. */
size_t unlocker_order_tried(const struct unlocker *unlocker, const struct header *header,
			    const struct keyslot *out[KEYSLOTS_MAX]);
