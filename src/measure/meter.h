// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <sys/resource.h>

#include "calibrate/sample.h"
#include "measure/machine.h"

/* Reads the clocks and counters of this process and of the machine around one derivation. */
struct meter {
	const struct machine *machine;
	int cycle_counter; /* a perf event, or -1 */
	struct rusage process, caller;
	double wall_ms, cpu_ms, caller_cpu_ms, cycles;
	double machine_busy_ms, steal_ms;
	uint64_t throttled_periods, resident_kib;
};

/* "perf" for the CPU's cycles in all threads, "tsc" for x86's constant-rate clock, or NULL. */
const char *meter_cycle_counter_name(void);

void meter_start(struct meter *meter, const struct machine *machine, bool count_cycles);

/* `threads` is how many the derivation would keep busy. */
void meter_stop(struct meter *meter, uint32_t threads, const struct placement *placement,
		struct sample *sample);
