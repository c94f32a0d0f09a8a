// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "calibrate/sampling.h"
#include "calibrate/solve.h"
#include "measure/cores.h"

/* A machine that runs Argon2 on paper, with its own clock. */
struct simulation {
	uint64_t random;
	uint64_t room_kib;
	double jitter;          /* the standard deviation of every run's speed */
	double cold_ms_per_gib; /* of system time, on the first touch of a larger size */
	double cold_share;      /* of the later runs in fresh memory that meet it cold too */
	double load;            /* how many times longer other processes make a run */
	size_t stalled_run;     /* counted from 1: it takes three times as long, CPU time too */
	/* Optional: consecutive timings of one derivation, which set the speed as time passes. */
	const double *trace_ms;
	size_t trace_length;
	/* Optional: unequal cores, of which the fastest has speed 1. */
	const struct cores *cores;
	bool hides_cores;      /* kdfcal is not told about them */
	bool fills_fast_cores; /* the load keeps just those busy, instead of all */
	uint32_t least_t_cost; /* its library refuses to run less */
	bool frees_memory;     /* its allocator will not keep any between runs */
	size_t killed_run;     /* counted from 1: its child dies, and takes the kept memory along */
	bool kills_warm_runs;  /* so does every child in its second run */

	double clock_ms;
	uint64_t touched_kib;
	size_t runs;
	bool pinned;
	uint64_t kept_kib;
};

/* Fixed cost, cache effect, cold first touch, tick-sampled system time and 0.5% jitter. */
struct simulation simulation_steady(uint64_t seed);

/* So many cores of speed 1, and then so many that are `ratio` times slower. */
struct cores simulation_cores(size_t fast, size_t slow, double ratio);

/* Uniform in [0, 1). */
double simulation_random(uint64_t *state);

/* What an unlock that starts now takes on the idle machine, without jitter. */
double simulation_true_ms(const struct simulation *simulation, const struct kdf_cost *cost);

struct probe simulation_probe(struct simulation *simulation);
struct timing_source simulation_source(struct simulation *simulation);

/* Argon2id with LUKS2's limits and the default tolerance. */
struct cell simulation_cell(uint64_t memory_kib, uint32_t threads, double target_ms);

/* How far the result's true time is from its target, beyond half a step, as a fraction. */
double simulation_excess_error(const struct simulation *simulation, const struct result *result);
