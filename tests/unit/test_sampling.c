// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"

#include <math.h>

#include "simulation.h"

#define SEEDS 100

static const uint64_t sizes[] = { KIB_PER_MIB, 100 * KIB_PER_MIB, KIB_PER_GIB };

/* Returns in how many of the seeds the answer is within `error` plus half a step. */
static int count_close(struct simulation base, struct cell cell, double error,
		       unsigned int disturbance)
{
	int close = 0;

	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct simulation simulation = base;
		struct timing_source source = simulation_source(&simulation);
		struct result result;

		simulation.random = seed;
		result = solve_cell(&cell, &source);
		assert_true(result_has_cost(&result));
		assert_int_equal(result.disturbance & ~DISTURBED_BY_SPREAD, disturbance);
		assert_between(simulation_true_ms(&simulation, &result.cost), result.low_ms,
			       result.high_ms);
		close += simulation_excess_error(&simulation, &result) <= error;
	}
	return close;
}

TEST(a_steady_machine_is_calibrated_within_three_percent)
{
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		for (uint32_t threads = 1; threads <= 4; threads *= 2) {
			struct cell cell = simulation_cell(sizes[i], threads, 20000);

			assert_between(count_close(simulation_steady(0), cell, 0.03, 0), 95, SEEDS);
			cell.target_ms = 1000;
			if (sizes[i] < KIB_PER_GIB)
				assert_between(count_close(simulation_steady(0), cell, 0.03, 0), 95,
					       SEEDS);
		}
	}
}

TEST(load_is_reported_and_corrected)
{
	struct simulation loaded = simulation_steady(0);

	loaded.load = 5;
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		assert_int_equal(count_close(loaded, simulation_cell(sizes[i], 2, 20000), 0.06,
					     DISTURBED_BY_LOAD),
				 SEEDS);
}

TEST(one_stall_does_not_move_the_answer)
{
	struct simulation stalled = simulation_steady(0);

	for (stalled.stalled_run = 1; stalled.stalled_run <= 7; stalled.stalled_run++)
		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
			assert_int_equal(
				count_close(stalled, simulation_cell(sizes[i], 2, 20000), 0.07, 0),
				SEEDS);
}

static double time_spent(double jitter)
{
	struct simulation simulation = simulation_steady(1);
	struct timing_source source = simulation_source(&simulation);
	struct cell cell = simulation_cell(KIB_PER_MIB, 2, 20000);

	simulation.jitter = jitter;
	for (int i = 0; i < SEEDS; i++)
		assert_int_equal(solve_cell(&cell, &source).status, STATUS_OK);
	return simulation.clock_ms / SEEDS;
}

TEST(noise_buys_more_samples_within_a_bound)
{
	assert_between(time_spent(0), 500, 1600);
	assert_between(time_spent(0.2), 1.5 * time_spent(0), 3600);
}

enum timings {
	CONSTANT,
	DECREASING,
	ZERO,
	WILD,
	TIMING_KINDS
};

struct odd_machine {
	enum timings kind;
	uint64_t random;
	size_t runs;
	double clock_ms;
};

static int run_odd(void *context, const struct kdf_cost *cost, double deadline_ms,
		   struct sample *out)
{
	struct odd_machine *machine = context;
	const double times[] = { 7, 1e4 / cost->t_cost, 0,
				 pow(10, 8 * simulation_random(&machine->random) - 4) };
	double ms = times[machine->kind];
	double cpu_ms = machine->kind == WILD ? 3 * ms * simulation_random(&machine->random) : ms;

	machine->runs++;
	machine->clock_ms += fmin(ms, deadline_ms);
	*out = (struct sample){ .t_cost = cost->t_cost,
				.cpus = 2,
				.wall_ms = ms,
				.cpu_ms = cpu_ms,
				.caller_cpu_ms = cpu_ms * simulation_random(&machine->random),
				.system_ms = cpu_ms * simulation_random(&machine->random) };
	return ms > deadline_ms ? fail(-ETIME, "late") : 0;
}

TEST(sampling_ends_for_any_timings)
{
	for (uint64_t seed = 0; seed < 4000; seed++) {
		struct odd_machine machine = { .kind = seed % TIMING_KINDS, .random = seed };
		struct cell cell = simulation_cell(
			KIB_PER_MIB, 2, pow(10, 6.5 * simulation_random(&machine.random)));
		const struct sampling sampling = { .longest_ms = cell.target_ms,
						   .limit_ms = seed % 3 ? INFINITY : 3000 };
		const struct probe probe = { run_odd, &machine };
		struct model model = { .kdf = cell.kdf,
				       .shape = cell.cost,
				       .scale = cell.kdf->scale };
		struct result result = result_for_cell(&cell);
		int r = sampling_measure(&sampling, &probe, &model);

		assert_between(machine.runs, 1, MODEL_SAMPLES_MAX + 1);
		assert_between(machine.clock_ms, 0, sampling.limit_ms + 1);
		if (r == -ETIME)
			continue;
		assert_int_equal(r, 0);
		result_choose(&result, &model);
		assert_true(isfinite(result.least.ms));
		if (result_has_cost(&result))
			assert_between(result.predicted_ms, result.low_ms, result.high_ms);
		if (machine.kind == ZERO)
			assert_int_equal(result.status, STATUS_UNREACHABLE);
	}
}

TEST(only_withheld_cpu_time_is_disturbance)
{
	struct sample sample = { .cpus = 2,
				 .wall_ms = 510,
				 .cpu_ms = 1000,
				 .caller_cpu_ms = 10,
				 .suspects = DISTURBED_BY_LOAD };

	assert_int_equal(sample_disturbance(&sample), 0);
	sample.wall_ms = 1000;
	sample.suspects = DISTURBED_BY_QUOTA;
	assert_int_equal(sample_disturbance(&sample), DISTURBED_BY_QUOTA);
	assert_between(sample_idle_ms(&sample), 505, 505);
	sample.suspects = 0;
	assert_int_equal(sample_disturbance(&sample), DISTURBED_BY_STALLS);
	/* Two threads on the only CPU take as long at boot. */
	sample.cpus = 1;
	assert_int_equal(sample_disturbance(&sample), 0);
}

RUN_TESTS(cmocka_unit_test(a_steady_machine_is_calibrated_within_three_percent),
	  cmocka_unit_test(load_is_reported_and_corrected),
	  cmocka_unit_test(one_stall_does_not_move_the_answer),
	  cmocka_unit_test(noise_buys_more_samples_within_a_bound),
	  cmocka_unit_test(sampling_ends_for_any_timings),
	  cmocka_unit_test(only_withheld_cpu_time_is_disturbance))
