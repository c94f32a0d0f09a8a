// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "calibrate/sampling.h"
#include "calibrate/solve.h"

/* A machine that runs Argon2 on paper, with its own clock. */
struct simulation {
	uint64_t random;
	uint64_t room_kib;
	double jitter;          /* the standard deviation of every run's speed */
	double cold_ms_per_gib; /* of system time, on the first touch of a larger size */
	double load;            /* how many times longer other processes make a run */
	size_t stalled_run;     /* counted from 1: it takes three times as long, CPU time too */
	/* Optional: consecutive timings of one derivation, which set the speed as time passes. */
	const double *trace_ms;
	size_t trace_length;

	double clock_ms;
	uint64_t touched_kib;
	size_t runs;
};

/* Fixed cost, cache effect, cold first touch and 2% jitter. */
struct simulation simulation_steady(uint64_t seed);

/* Uniform in [0, 1). */
double simulation_random(uint64_t *state);

/* What an unlock that starts now takes on the idle machine, without jitter. */
double simulation_true_ms(const struct simulation *simulation, const struct kdf_cost *cost);

struct timing_source simulation_source(struct simulation *simulation);

/* Argon2id with LUKS2's limits and the default tolerance. */
struct cell simulation_cell(uint64_t memory_kib, uint32_t threads, double target_ms);

/* How far the result's true time is from its target, beyond half a step, as a fraction. */
double simulation_excess_error(const struct simulation *simulation, const struct result *result);
