// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"

#include "calibrate/stronger.h"
#include "kdf/strength.h"
#include "simulation.h"

static struct kdf_cost argon2(uint64_t mib, uint32_t passes, uint32_t threads)
{
	return (struct kdf_cost){ mib * KIB_PER_MIB, .t_cost = passes, .threads = threads };
}

static double likely(struct kdf_cost cost)
{
	return strength_likely_guesses_per_s(KDF_ARGON2ID, NULL, &cost);
}

/* docs/audit.md has the sources. */
TEST(the_model_is_within_a_factor_of_1_6_of_each_published_rate)
{
	const struct kdf_cost small = argon2(64, 3, 1), large = argon2(1024, 4, 4);
	const struct {
		uint64_t card_gib;
		const struct kdf_cost *cost;
		double guesses_per_s;
	} rows[] = {
		{ 24, &small, 1703 }, /* RTX 4090 */
		{ 24, &small, 1367 }, /* RX 7900 XTX */
		{ 11, &small, 536 },  /* GTX 1080 Ti */
		{ 8, &small, 522 },   /* RTX 2080 */
		{ 4, &small, 158 },   /* GTX 1650 */
		{ 12, &large, 10 },   /* RX 9070 GRE */
		{ 16, &large, 13 },   /* RTX 5060 Ti and RTX 5080 */
		{ 16, &large, 15 },   /* RX 9060 XT */
		{ 96, &large, 71 },   /* RTX PRO 6000 */
	};

	FOR_EACH (row, rows, ARRAY_SIZE(rows))
		assert_between(strength_card_guesses_per_s(row->card_gib * KIB_PER_GIB, row->cost) /
				       row->guesses_per_s,
			       1 / 1.6, 1.6);
}

TEST(the_lower_of_the_two_limits_holds)
{
	assert_between(likely(argon2(100, 316, 2)), 9.1, 9.3);
	assert_between(likely(argon2(1024, 32, 2)), 1.24, 1.26);
	assert_between(likely(argon2(4096, 8, 2)), 0.26, 0.28);
}

TEST(a_forged_cost_has_a_rate_above_zero_or_none)
{
	assert_true(likely(argon2(UINT32_MAX / 1024, UINT32_MAX, 0)) > 0);
	assert_true(isnan(likely(argon2(0, 4, 1))));
	assert_true(isnan(likely(argon2(1024, 0, 1))));
}

/* Returns the factor, or 0. The search is the judge of whether that size meets the target. */
static double check_stronger(uint64_t mib, double target_ms, uint64_t most_mib)
{
	struct simulation simulation = simulation_steady(7);
	struct timing_source source = simulation_source(&simulation);
	struct cell cell = simulation_cell(mib * KIB_PER_MIB, 2, target_ms);
	struct result result = solve_cell(&cell, &source), followed;
	size_t runs = simulation.runs;
	struct stronger stronger = stronger_find(&result, most_mib * KIB_PER_MIB, &source);

	assert_int_equal(simulation.runs, runs);
	if (!stronger.factor)
		return 0;
	assert_in_range(stronger.cost.memory_kib, mib * KIB_PER_MIB + 1, most_mib * KIB_PER_MIB);
	cell = simulation_cell(stronger.cost.memory_kib, 2, target_ms);
	followed = solve_cell(&cell, &source);
	assert_true(result_has_cost(&followed));
	assert_between(likely(result.cost) / likely(followed.cost) / stronger.factor, 0.75, 1.6);
	return stronger.factor;
}

TEST(a_stronger_size_meets_the_target_and_is_about_as_strong_as_it_says)
{
	static const double targets_ms[] = { 500, 2000, 5000, 20000 };
	size_t named = 0;

	for (uint64_t mib = 16; mib <= 2048; mib *= 2)
		FOR_EACH (target_ms, targets_ms, ARRAY_SIZE(targets_ms))
			named += check_stronger(mib, *target_ms, 4096) >= STRONGER_LEAST_FACTOR;
	assert_true(named >= 12);
}

TEST(a_size_that_gains_less_than_twice_is_not_named)
{
	assert_true(check_stronger(1024, 20000, 1536) == 0);
	assert_true(check_stronger(16, 20000, 128) == 0);
	assert_true(check_stronger(16, 20000, 0) == 0);
	assert_true(check_stronger(16, 20000, 1024) > 4);
}

RUN_TESTS(cmocka_unit_test(the_model_is_within_a_factor_of_1_6_of_each_published_rate),
	  cmocka_unit_test(the_lower_of_the_two_limits_holds),
	  cmocka_unit_test(a_forged_cost_has_a_rate_above_zero_or_none),
	  cmocka_unit_test(a_stronger_size_meets_the_target_and_is_about_as_strong_as_it_says),
	  cmocka_unit_test(a_size_that_gains_less_than_twice_is_not_named))
