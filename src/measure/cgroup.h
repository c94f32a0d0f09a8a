// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/text.h"

/* The memory left under some limit, and that limit in words. */
struct memory_room {
	uint64_t kib;
	struct line limit;
};

/* Keeps the tighter of the two. */
void memory_room_lower(struct memory_room *room, uint64_t kib, const char *limit);

/* Fails with -ENOMEM, naming the limit, unless `kib` fits. */
int memory_room_check(const struct memory_room *room, uint64_t kib);

struct cgroup_cpu {
	double quota_cpus;     /* 0 for no quota */
	struct line directory; /* of the cgroup that sets it */
};

/* Both read v1 and v2, from this process's cgroup up to the root. `root` is "" outside tests. */

/* Returns false if there is no cgroup file system to read. */
bool cgroup_limit_memory(const char *root, struct memory_room *room);
struct cgroup_cpu cgroup_read_cpu(const char *root);
