// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "kdf/kdf.h"
#include "measure/cgroup.h"
#include "measure/cores.h"

struct machine {
	struct label cpu_model, architecture, kernel;
	uint32_t online_cpus, affinity_cpus;
	struct cores cores;
	struct cgroup_cpu cgroup_cpu;
	uint64_t total_memory_kib; /* 0 if unknown */
	struct memory_room room;   /* under the tightest limit; UINT64_MAX if none is known */
	bool on_battery;
	struct label saving_power; /* the governor or profile that holds the CPU back, or "" */
	struct line unknown;       /* what could not be found out, in words, or "" */
};

/* `root` is the directory that holds proc and sys: "" outside tests. */
void machine_read(const char *root, struct machine *out);

bool machine_is_x86_64(void);

/* Whether the CPU computes SHA-1 and SHA-256 itself. */
bool machine_has_sha_instructions(void);

/* The CPUs that this process can keep busy: online, in its affinity mask and within its quota. */
uint32_t machine_usable_cpus(const struct machine *machine);

/* As many as that, up to the four that LUKS2 allows. */
static inline uint32_t machine_default_threads(const struct machine *machine)
{
	return MIN(machine_usable_cpus(machine), LUKS_THREADS_MAX);
}
