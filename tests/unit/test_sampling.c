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

TEST(a_steady_machine_is_calibrated_within_two_percent)
{
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		for (uint32_t threads = 1; threads <= 4; threads *= 2) {
			struct cell cell = simulation_cell(sizes[i], threads, 20000);

			assert_between(count_close(simulation_steady(0), cell, 0.02, 0), 95, SEEDS);
			cell.target_ms = 1000;
			if (sizes[i] < KIB_PER_GIB)
				assert_between(count_close(simulation_steady(0), cell, 0.02, 0), 95,
					       SEEDS);
		}
	}
}

TEST(jitter_is_not_magnified_much)
{
	struct simulation jittery = simulation_steady(0);

	jittery.jitter = 0.02;
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		assert_between(count_close(jittery, simulation_cell(sizes[i], 2, 20000), 0.03, 0),
			       68, SEEDS);
}

static struct model measure(struct simulation *simulation, uint64_t memory_kib, double longest_ms,
			    double max_time_ms)
{
	struct cell cell = simulation_cell(memory_kib, 2, longest_ms);
	struct model model = { .kdf = cell.kdf, .shape = cell.cost, .scale = cell.kdf->scale };
	const struct sampling sampling = { .longest_ms = longest_ms,
					   .budget_ms = max_time_ms,
					   .limit_ms = max_time_ms ?: INFINITY };
	const struct probe probe = simulation_probe(simulation);

	assert_int_equal(sampling_measure(&sampling, &probe, &model), 0);
	return model;
}

static double error_at(const struct simulation *simulation, const struct model *model,
		       uint32_t t_cost)
{
	struct kdf_cost cost = model->shape;

	cost.t_cost = t_cost;
	return model_predict_ms(model, t_cost) / simulation_true_ms(simulation, &cost) - 1;
}

TEST(exact_clocks_give_an_exact_line_whatever_the_ticks_say)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct simulation simulation = simulation_steady(seed);
		struct model model;

		simulation.jitter = 0;
		model = measure(&simulation, sizes[seed % ARRAY_SIZE(sizes)], 20000, 0);
		assert_between(error_at(&simulation, &model, 4), -1e-6, 1e-6);
		assert_between(error_at(&simulation, &model, 100000), -1e-6, 1e-6);
	}
}

TEST(a_large_size_takes_one_round_unless_its_memory_was_cold)
{
	struct simulation simulation = simulation_steady(1);
	struct model model = measure(&simulation, KIB_PER_GIB, 20000, 0);

	assert_int_equal(model.sample_count, 4);
	assert_false(model.samples[3].warm);
	simulation.clock_ms = 0;
	model = measure(&simulation, KIB_PER_GIB, 20000, 0);
	assert_int_equal(model.sample_count, 3);
	assert_between(simulation.clock_ms, 0, 6.5 * model.work_ms);
}

static double longest_run_ms(const struct model *model)
{
	double ms = 0;

	FOR_EACH (sample, model->samples, model->sample_count)
		ms = fmax(ms, sample->wall_ms);
	return ms;
}

TEST(a_short_target_gets_runs_long_enough_for_a_slope_unless_time_is_short)
{
	struct simulation simulation = simulation_steady(1);
	struct model model = measure(&simulation, 16 * KIB_PER_MIB, 2000, 0);

	assert_between(longest_run_ms(&model), 200, 400);
	model = measure(&simulation, 16 * KIB_PER_MIB, 2000, 250);
	assert_between(longest_run_ms(&model), 80, 200);
}

TEST(page_faults_that_differ_each_time_do_not_reach_the_slope)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct simulation simulation = simulation_steady(seed);
		struct model model;

		simulation.jitter = 0;
		simulation.cold_share = 0.5;
		model = measure(&simulation, sizes[seed % ARRAY_SIZE(sizes)], 20000, 0);
		assert_between(error_at(&simulation, &model, 100000), -1e-3, 1e-3);
	}
}

TEST(an_allocator_that_keeps_nothing_is_timed_in_fresh_memory)
{
	struct simulation simulation = simulation_steady(0);
	struct model model;

	simulation.frees_memory = true;
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		assert_between(
			count_close(simulation, simulation_cell(sizes[i], 2, 20000), 0.02, 0), 95,
			SEEDS);
	model = measure(&simulation, KIB_PER_GIB, 20000, 0);
	assert_int_equal(model.sample_count, 3);
	assert_int_equal(model.fresh_count, 3);
}

TEST(a_child_that_dies_leaves_a_sound_answer_or_none)
{
	struct simulation fragile = simulation_steady(0);
	size_t answers = 0;

	fragile.kills_warm_runs = true;
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		const struct cell cell = simulation_cell(sizes[i], 2, 20000);

		assert_between(count_close(fragile, cell, 0.02, 0), 95, SEEDS);
		for (size_t run = 1; run <= 12; run++) {
			struct simulation simulation = simulation_steady(run);
			struct timing_source source = simulation_source(&simulation);
			struct result result;

			simulation.killed_run = run;
			result = solve_cell(&cell, &source);
			if (!result_has_cost(&result))
				continue;
			answers++;
			assert_between(simulation_excess_error(&simulation, &result), -1, 0.03);
		}
	}
	assert_between(answers, 18, 35);
}

TEST(a_library_that_refuses_one_pass_is_timed_within_its_limits)
{
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct simulation simulation = simulation_steady(i);
		struct model model;

		simulation.least_t_cost = 4;
		model = measure(&simulation, sizes[i], 20000, 0);
		assert_int_equal(model.samples[0].t_cost, 4);
		assert_between(error_at(&simulation, &model, 100000), -0.02, 0.02);
	}
}

/* The least cost takes 4.1 s here, and 5.5 s on cold memory. */
TEST(a_time_limit_that_fits_one_run_still_gives_an_answer)
{
	for (int limit_s = 6; limit_s <= 12; limit_s++) {
		struct simulation simulation = simulation_steady((uint64_t)limit_s);
		struct model model = measure(&simulation, KIB_PER_GIB, 20000, 1000.0 * limit_s);

		assert_between(simulation.clock_ms, 0, 1000.0 * limit_s);
		assert_between(error_at(&simulation, &model, 20), -0.1, 0.1);
	}
}

/* Four threads on twelve cores. With two fast ones, the slow ones set the pace. */
TEST(unequal_cores_mislead_neither_when_idle_nor_under_load)
{
	const struct cell cell = simulation_cell(100 * KIB_PER_MIB, 4, 20000);

	for (size_t fast = 2; fast <= 4; fast += 2) {
		const struct cores cores = simulation_cores(fast, 12 - fast, 1.8);
		unsigned int doubt = fast == 2 ? DISTURBED_BY_CORES : 0;
		struct simulation simulation = simulation_steady(0);

		simulation.cores = &cores;
		assert_int_equal(count_close(simulation, cell, 0.02, 0), SEEDS);
		simulation.load = 4;
		assert_int_equal(count_close(simulation, cell, 0.02, DISTURBED_BY_LOAD | doubt),
				 SEEDS);
		simulation.fills_fast_cores = true;
		assert_int_equal(count_close(simulation, cell, 0.02, doubt ?: DISTURBED_BY_LOAD),
				 SEEDS);
	}
}

TEST(a_mask_of_slow_cores_widens_the_range_and_stops_a_write)
{
	struct cores cores = simulation_cores(4, 8, 1.8);
	struct simulation simulation = simulation_steady(0);
	struct timing_source source = simulation_source(&simulation);
	struct cell cell = simulation_cell(100 * KIB_PER_MIB, 4, 20000);
	struct result result;

	for (size_t cpu = 0; cpu < 4; cpu++)
		CPU_CLR(cpu, &cores.allowed);
	simulation.cores = &cores;
	cell.relied_on = true;
	result = solve_cell(&cell, &source);
	assert_int_equal(result.disturbance, DISTURBED_BY_CORES);
	assert_between(simulation_true_ms(&simulation, &result.cost), result.low_ms,
		       0.6 * result.predicted_ms);
	assert_int_equal(result_check(&result), -EAGAIN);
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
	assert_between(time_spent(0), 1300, 1900);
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
		const struct probe probe = { .run = run_odd, .context = &machine };
		struct model model = { .kdf = cell.kdf,
				       .shape = cell.cost,
				       .scale = cell.kdf->scale };
		struct result result = result_for_cell(&cell);
		int r = sampling_measure(&sampling, &probe, &model);

		assert_between(machine.runs, 1, MODEL_SAMPLES_MAX);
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
	/* So does a thread on a slow core, while the other waits for it. */
	sample.cpus = 2;
	sample.wall_ms = 700;
	assert_int_equal(sample_disturbance(&sample), DISTURBED_BY_STALLS);
	sample.cores.imbalance = 0.4;
	assert_int_equal(sample_disturbance(&sample), 0);
}

RUN_TESTS(cmocka_unit_test(a_steady_machine_is_calibrated_within_two_percent),
	  cmocka_unit_test(jitter_is_not_magnified_much),
	  cmocka_unit_test(exact_clocks_give_an_exact_line_whatever_the_ticks_say),
	  cmocka_unit_test(a_large_size_takes_one_round_unless_its_memory_was_cold),
	  cmocka_unit_test(a_short_target_gets_runs_long_enough_for_a_slope_unless_time_is_short),
	  cmocka_unit_test(page_faults_that_differ_each_time_do_not_reach_the_slope),
	  cmocka_unit_test(an_allocator_that_keeps_nothing_is_timed_in_fresh_memory),
	  cmocka_unit_test(a_child_that_dies_leaves_a_sound_answer_or_none),
	  cmocka_unit_test(a_library_that_refuses_one_pass_is_timed_within_its_limits),
	  cmocka_unit_test(a_time_limit_that_fits_one_run_still_gives_an_answer),
	  cmocka_unit_test(unequal_cores_mislead_neither_when_idle_nor_under_load),
	  cmocka_unit_test(a_mask_of_slow_cores_widens_the_range_and_stops_a_write),
	  cmocka_unit_test(load_is_reported_and_corrected),
	  cmocka_unit_test(one_stall_does_not_move_the_answer),
	  cmocka_unit_test(noise_buys_more_samples_within_a_bound),
	  cmocka_unit_test(sampling_ends_for_any_timings),
	  cmocka_unit_test(only_withheld_cpu_time_is_disturbance))
