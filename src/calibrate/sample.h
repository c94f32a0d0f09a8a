// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "kdf/kdf.h"

enum disturbance {
	DISTURBED_BY_LOAD = 1 << 0,
	DISTURBED_BY_STEAL = 1 << 1,
	DISTURBED_BY_QUOTA = 1 << 2,
	DISTURBED_BY_AFFINITY = 1 << 3,
	DISTURBED_BY_STALLS = 1 << 4, /* the CPU was withheld, and nothing shows by whom */
	DISTURBED_BY_SPREAD = 1 << 5,
};

#define DISTURBANCE_KINDS 6

/* One timed derivation. */
struct sample {
	uint32_t t_cost;
	uint32_t cpus; /* that its threads would occupy on the idle machine */
	double wall_ms;
	double cpu_ms, system_ms;               /* of all threads */
	double caller_cpu_ms, caller_system_ms; /* of the thread that called the KDF */
	double waits;                           /* times that a thread blocked */
	unsigned int suspects;                  /* the disturbances seen on the machine meanwhile */
	bool black_box; /* it may sleep, or work on the calling thread too */
	uint64_t peak_memory_kib;
	double cycles; /* NAN if not counted */
};

/* Runs one derivation. Returns 0, -ENOMEM, -EDOM, or -ETIME past the deadline. */
struct probe {
	int (*run)(void *context, const struct kdf_cost *cost, double deadline_ms,
		   struct sample *out_sample);
	void *context;
};

/* Multiplies all of its times. */
void sample_stretch(struct sample *sample, double factor);

/* Whether the passes ran on other threads than the caller's. */
bool sample_has_workers(const struct sample *sample);

/* Why the run did not get the CPU time that it could have used, or 0 if it did. */
unsigned int sample_disturbance(const struct sample *sample);

/* How long the run would have taken on the idle machine. */
double sample_idle_ms(const struct sample *sample);

/* How much longer than that it might have taken, for wake-ups that load hides. */
double sample_hidden_ms(const struct sample *sample);

/* The part of the idle time that mapped, faulted in and wiped memory. Valid for long passes. */
double sample_setup_ms(const struct sample *sample);

const char *disturbance_name(unsigned int bit_index);
