// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"

#include <math.h>

#include "simulation.h"

static struct result choose(double target_ms, enum rounding rounding)
{
	struct cell cell = simulation_cell(KIB_PER_GIB, 2, target_ms);
	struct model model = { .shape = cell.cost,
			       .scale = { SCALE_LINEAR, 4, 50, 0 },
			       .work_ms = 1000,
			       .low_factor = 1,
			       .high_factor = 1 };
	struct result result;

	cell.rounding = rounding;
	result = result_for_cell(&cell);
	result_choose(&result, &model);
	return result;
}

static void check_choice(double target_ms, enum rounding rounding, enum status status,
			 uint32_t t_cost)
{
	struct result result = choose(target_ms, rounding);

	assert_int_equal(result.status, status);
	if (result_has_cost(&result))
		assert_int_equal(result.cost.t_cost, t_cost);
}

TEST(rounding_picks_a_neighbour)
{
	check_choice(20400, ROUND_NEAREST, STATUS_OK, 20);
	check_choice(20500, ROUND_NEAREST, STATUS_OK, 21);
	check_choice(20900, ROUND_DOWN, STATUS_OK, 20);
	check_choice(20100, ROUND_UP, STATUS_OK, 21);
	check_choice(20000, ROUND_UP, STATUS_OK, 20);
	check_choice(4490, ROUND_NEAREST, STATUS_COARSE, 4);
	check_choice(4490, ROUND_UP, STATUS_COARSE, 5);
	check_choice(3800, ROUND_NEAREST, STATUS_OK, 4);
	check_choice(3800, ROUND_DOWN, STATUS_UNREACHABLE, 0);
	check_choice(1000, ROUND_UP, STATUS_UNREACHABLE, 0);
	check_choice(60000, ROUND_NEAREST, STATUS_UNREACHABLE, 0);
}

static struct simulation simulation;

static struct result solve(const struct cell *cell, uint64_t room_kib)
{
	struct timing_source source = simulation_source(&simulation);

	simulation = simulation_steady(7);
	simulation.room_kib = room_kib;
	return solve_cell(cell, &source);
}

TEST(an_unreachable_target_suggests_a_size_that_works)
{
	struct cell cell = simulation_cell(KIB_PER_GIB, 2, 1000);
	struct result result = solve(&cell, UINT64_MAX);

	assert_int_equal(result.status, STATUS_UNREACHABLE);
	assert_int_equal(result.cost.memory_kib, KIB_PER_GIB);
	assert_int_equal(simulation.runs, 1);
	cell = simulation_cell(result.suggested_memory_kib, 2, 1000);
	result = solve(&cell, UINT64_MAX);
	assert_true(result_has_cost(&result));
}

TEST(memory_gives_way_before_time)
{
	struct cell cell = simulation_cell(KIB_PER_GIB, 2, 1000);
	struct result result;

	cell.allow_slower = true;
	result = solve(&cell, UINT64_MAX);
	assert_true(result.adjusted_time && !result.adjusted_memory && result.cost.t_cost == 4);

	cell.floor_for_time_kib = 64 * KIB_PER_MIB;
	result = solve(&cell, UINT64_MAX);
	assert_true(result.adjusted_memory && !result.adjusted_time && result.cost.t_cost == 4);
	assert_between(simulation_true_ms(&simulation, &result.cost), 850, 1100);

	cell.floor_for_time_kib = 512 * KIB_PER_MIB;
	result = solve(&cell, UINT64_MAX);
	assert_true(result.adjusted_memory && result.adjusted_time);
	assert_int_equal(result.cost.memory_kib, 512 * KIB_PER_MIB);

	cell.allow_slower = false;
	assert_int_equal(solve(&cell, UINT64_MAX).status, STATUS_UNREACHABLE);
}

TEST(memory_that_does_not_fit_is_refused_unmeasured)
{
	struct cell cell = simulation_cell(KIB_PER_GIB, 2, 20000);
	struct result result = solve(&cell, 300 * KIB_PER_MIB);

	assert_int_equal(result.status, STATUS_NO_MEMORY);
	assert_contains(result.reason.text, "the simulated limit");
	assert_int_equal(simulation.runs, 0);
	cell.floor_to_fit_kib = 301 * KIB_PER_MIB;
	assert_int_equal(solve(&cell, 300 * KIB_PER_MIB).status, STATUS_NO_MEMORY);
	cell.floor_to_fit_kib = 64 * KIB_PER_MIB;
	result = solve(&cell, 300 * KIB_PER_MIB);
	assert_true(result.status == STATUS_OK && result.adjusted_memory);
	assert_int_equal(result.cost.memory_kib, 285 * KIB_PER_MIB);
}

/* The clock is the simulation's. */
TEST(the_most_memory_is_found_within_three_times_the_target)
{
	static const double targets_ms[] = { 2000, 3000, 5000, 20000 };
	struct timing_source source = simulation_source(&simulation);

	for (uint64_t seed = 0; seed < 200; seed++) {
		double target_ms = targets_ms[seed % ARRAY_SIZE(targets_ms)];
		struct cell cell = simulation_cell(4 * KIB_PER_GIB, 1 + seed / 4 % 2, target_ms);
		struct result result;

		cell.longest_ms = target_ms;
		cell.floor_to_fit_kib = cell.floor_for_time_kib = 9 * KIB_PER_MIB;
		simulation = simulation_steady(seed);
		result = solve_cell(&cell, &source);
		assert_true(result_has_cost(&result));
		assert_true(result.cost.t_cost == 4 || result.cost.memory_kib == 4 * KIB_PER_GIB);
		assert_between(simulation.clock_ms / target_ms, 0, 3);
		assert_between(simulation_true_ms(&simulation, &result.cost) / target_ms, 0.85,
			       1.15);
	}
}

TEST(verifying_corrects_a_miss)
{
	/* The machine halves its speed once the short samples are done. */
	double trace_ms[1000];
	struct timing_source source = simulation_source(&simulation);
	struct cell cell = simulation_cell(100 * KIB_PER_MIB, 2, 20000);
	struct result result;

	for (size_t i = 0; i < ARRAY_SIZE(trace_ms); i++)
		trace_ms[i] = i < 10 ? 250 : 500;
	simulation = simulation_steady(3);
	simulation.trace_ms = trace_ms;
	simulation.trace_length = ARRAY_SIZE(trace_ms);
	cell.verify = true;
	result = solve_cell(&cell, &source);
	assert_int_equal(result.status, STATUS_OK);
	assert_between(result.measured_ms, 18000, 22000);
	assert_between(simulation_true_ms(&simulation, &result.cost), 18000, 22000);
}

TEST(every_figure_of_a_verified_answer_comes_from_one_model)
{
	double trace_ms[1000];
	struct timing_source source = simulation_source(&simulation);
	struct cell cell = simulation_cell(100 * KIB_PER_MIB, 2, 20000);

	cell.verify = true;
	/* The machine keeps its speed, or loses a little, or keeps losing a lot. */
	for (int drift = 0; drift <= 20; drift++) {
		struct result result;

		for (size_t i = 0; i < ARRAY_SIZE(trace_ms); i++)
			trace_ms[i] = 250 + 0.25 * drift * (double)i;
		simulation = simulation_steady(3);
		simulation.trace_ms = trace_ms;
		simulation.trace_length = ARRAY_SIZE(trace_ms);
		result = solve_cell(&cell, &source);
		assert_int_equal(result.status, STATUS_OK);
		assert_between(result.below.ms +
				       (result.above.ms - result.below.ms) *
					       ((double)result.cost.t_cost - result.below.t_cost) -
				       result.predicted_ms,
			       -1e-3, 1e-3);
		assert_true(isnan(result.measured_ms) ==
			    !!(result.disturbance & DISTURBED_BY_SPREAD));
	}
}

TEST(a_verifying_run_under_load_counts_as_its_idle_time)
{
	struct timing_source source = simulation_source(&simulation);
	struct cell cell = simulation_cell(100 * KIB_PER_MIB, 2, 2000);
	struct result result;

	simulation = simulation_steady(3);
	simulation.load = 2;
	cell.verify = true;
	result = solve_cell(&cell, &source);
	assert_true(result.measured_under_load);
	assert_between(result.measured_ms / result.predicted_ms, 1.9, 2.1);
}

TEST(the_range_allows_for_a_shared_host)
{
	const struct result result = choose(20000, ROUND_NEAREST);

	assert_between(result.low_ms, 15384, 15385);
	assert_between(result.high_ms, 25999, 26001);
	assert_between(result.range_of_runs, 1, 1);
}

TEST(a_wide_range_stops_only_programs_and_writes)
{
	struct result result = choose(20000, ROUND_NEAREST);

	result.range_of_runs = 2.1;
	assert_int_equal(result_check(&result), 0);
	result.cell.relied_on = true;
	assert_int_equal(result_check(&result), -EAGAIN);
	result.cell.allow_disturbed = true;
	assert_int_equal(result_check(&result), 0);
}

RUN_TESTS(cmocka_unit_test(rounding_picks_a_neighbour),
	  cmocka_unit_test(an_unreachable_target_suggests_a_size_that_works),
	  cmocka_unit_test(the_range_allows_for_a_shared_host),
	  cmocka_unit_test(memory_gives_way_before_time),
	  cmocka_unit_test(memory_that_does_not_fit_is_refused_unmeasured),
	  cmocka_unit_test(the_most_memory_is_found_within_three_times_the_target),
	  cmocka_unit_test(verifying_corrects_a_miss),
	  cmocka_unit_test(every_figure_of_a_verified_answer_comes_from_one_model),
	  cmocka_unit_test(a_verifying_run_under_load_counts_as_its_idle_time),
	  cmocka_unit_test(a_wide_range_stops_only_programs_and_writes))
