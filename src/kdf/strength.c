// SPDX-License-Identifier: GPL-2.0-or-later
#include "kdf/strength.h"

/* hashcat 7.0.0's release notes: Argon2id at 64 MiB, t=3. */
#define ARGON2_GUESSES_PER_S 1703
#define ARGON2_KIB (64 * KIB_PER_MIB)
#define ARGON2_PASSES 3
/* Below this, so many guesses fit the card's cache that its bandwidth is no bound. */
#define ARGON2_LEAST_KIB KIB_PER_MIB
/* The RTX 4090's memory, and what hashcat and the driver keep of any card's. */
#define CARD_KIB (24 * KIB_PER_GIB)
#define CARD_RESERVE_KIB KIB_PER_GIB
/* What a lane takes for each block of 1 KiB, on any card. docs/audit.md has the sources. */
#define LANE_BLOCK_S 1.1e-6

static bool argon2_meets_minimum(const struct kdf_cost *cost)
{
	static const uint64_t least_mib_by_passes[] = { 46, 19, 12, 9, 7 };

	return cost->t_cost > 0 &&
	       cost->memory_kib >= least_mib_by_passes[MIN(cost->t_cost, 5) - 1] * KIB_PER_MIB;
}

static const struct pbkdf2_minimum {
	const char *hash;
	uint32_t iterations;
	const char *words;
} pbkdf2_minimums[] = {
	{ "sha1", 1400000, "1,400,000 iterations" },
	{ "sha512", 220000, "220,000 iterations" },
	{ NULL, 600000, "600,000 iterations" },
};

static const struct pbkdf2_minimum *pbkdf2_minimum(const char *hash)
{
	const struct pbkdf2_minimum *minimum = pbkdf2_minimums;

	while (minimum->hash && strcasecmp(minimum->hash, hash) != 0)
		minimum++;
	return minimum;
}

uint32_t strength_least_iterations(const char *hash)
{
	return pbkdf2_minimum(hash)->iterations;
}

const char *strength_missed_minimum(enum kdf_family family, const char *hash,
				    const struct kdf_cost *cost)
{
	/* The cheat sheet trades memory for p, from N=2^17 at p=1 to N=2^13 at p=10. */
	static const uint32_t least_scrypt_p[] = { 10, 5, 3, 2, 1 };

	if (family == KDF_PBKDF2 && cost->t_cost < strength_least_iterations(hash))
		return pbkdf2_minimum(hash)->words;
	if ((family == KDF_ARGON2I || family == KDF_ARGON2ID || family == KDF_ARGON2D) &&
	    !argon2_meets_minimum(cost))
		return "19 MiB with 2 passes, or 7 MiB with 5";
	if (family == KDF_SCRYPT &&
	    (cost->m_cost < 13 || cost->t_cost < least_scrypt_p[MIN(cost->m_cost, 17) - 13]))
		return "128 MiB at p=1, or 8 MiB at p=10";
	if (family == KDF_BCRYPT && cost->t_cost < 10)
		return "a work factor of 10";
	return NULL;
}

/* hashcat 6.2.6's benchmark, as guesses a second times iterations times blocks of key. */
static const struct pbkdf2_rate {
	const char *hash;
	double iterations_per_s;
} pbkdf2_rates[] = {
	{ "sha1", 2533.3e3 * 4096 * 2 }, /* from WPA, which is this KDF */
	{ "sha256", 8.87e6 * 1000 },
	{ "sha512", 3.12e6 * 1000 },
};

/* Each pass reads two blocks and writes one; the first has no old block to read. */
static double memory_traffic(uint64_t kib, uint32_t passes)
{
	return (double)kib * (3.0 * passes - 1);
}

double strength_guesses_per_s(enum kdf_family family, const char *hash, const struct kdf_cost *cost)
{
	if (cost->t_cost == 0)
		return NAN;
	if ((family == KDF_ARGON2ID || family == KDF_ARGON2I) &&
	    cost->memory_kib >= ARGON2_LEAST_KIB)
		return ARGON2_GUESSES_PER_S * memory_traffic(ARGON2_KIB, ARGON2_PASSES) /
		       memory_traffic(cost->memory_kib, cost->t_cost);
	FOR_EACH (rate, pbkdf2_rates, ARRAY_SIZE(pbkdf2_rates))
		if (family == KDF_PBKDF2 && strcasecmp(hash, rate->hash) == 0)
			return rate->iterations_per_s / cost->t_cost /
			       kdf_pbkdf2_blocks(rate->hash, cost->output_length);
	return NAN;
}

double strength_card_guesses_per_s(uint64_t card_kib, const struct kdf_cost *cost)
{
	/* For a size that this card cannot hold, an attacker takes one that can. */
	uint64_t at_once = MAX((card_kib - CARD_RESERVE_KIB) / cost->memory_kib, 1);
	double lane_blocks = (double)cost->memory_kib * cost->t_cost / MAX(cost->threads, 1);

	return (double)at_once / (lane_blocks * LANE_BLOCK_S);
}

double strength_likely_guesses_per_s(enum kdf_family family, const char *hash,
				     const struct kdf_cost *cost)
{
	double ceiling = strength_guesses_per_s(family, hash, cost);

	if (isnan(ceiling) || family == KDF_PBKDF2)
		return ceiling;
	return fmin(ceiling, strength_card_guesses_per_s(CARD_KIB, cost));
}
