// SPDX-License-Identifier: GPL-2.0-or-later
#include "kdf/kdf.h"

#include "base/units.h"

void kdf_set_memory(const struct kdf *kdf, uint64_t memory_kib, struct kdf_cost *cost)
{
	cost->memory_kib = memory_kib;
	cost->m_cost = kdf->least_m_cost;
	if (kdf->memory == MEMORY_POWER_OF_TWO)
		kdf_set_m_cost(kdf, (uint32_t)lround(log2((double)memory_kib)), cost);
	else if (kdf->memory == MEMORY_KIB)
		cost->m_cost = (uint32_t)memory_kib;
	else if (kdf->memory == MEMORY_NONE)
		cost->memory_kib = 0;
}

void kdf_set_m_cost(const struct kdf *kdf, uint32_t m_cost, struct kdf_cost *cost)
{
	cost->m_cost = m_cost;
	cost->memory_kib = 0;
	if (kdf->memory == MEMORY_POWER_OF_TWO)
		cost->memory_kib = UINT64_C(1) << MIN(m_cost, 50);
	else if (kdf->memory == MEMORY_KIB)
		cost->memory_kib = m_cost;
	else if (kdf->memory == MEMORY_NONE)
		cost->m_cost = kdf->least_m_cost;
}

/* The limit that the cost is beyond, in words, or "". */
static struct line broken_limit(const struct kdf *kdf, const struct kdf_cost *cost)
{
	uint64_t least_kib = kdf->min_memory_kib;

	/* Argon2 needs eight blocks for each lane. */
	if (kdf->memory == MEMORY_KIB)
		least_kib = MAX(least_kib, 8 * cost->threads);
	if (cost->threads < 1 || cost->threads > kdf->max_threads)
		return line_printf("1 to %u threads, not %u", kdf->max_threads, cost->threads);
	if (kdf->max_memory_kib &&
	    (cost->memory_kib < least_kib || cost->memory_kib > kdf->max_memory_kib))
		return line_printf("%s to %s of memory, not %s", format_size(least_kib).text,
				   format_size(kdf->max_memory_kib).text,
				   format_size(cost->memory_kib).text);
	if (cost->t_cost < kdf->scale.min_t_cost || cost->t_cost > kdf->scale.max_t_cost)
		return line_printf("a time cost of %u to %u, not %u", kdf->scale.min_t_cost,
				   kdf->scale.max_t_cost, cost->t_cost);
	if (kdf->fixed_output_length && cost->output_length != kdf->fixed_output_length)
		return line_printf("an output of %u bytes, not %u", kdf->fixed_output_length,
				   cost->output_length);
	return (struct line){ "" };
}

int kdf_check_limits(const struct kdf *kdf, const struct kdf_cost *cost)
{
	if (kdf_is_within_limits(kdf, cost))
		return 0;
	return fail(-EINVAL, "%s in %s %s takes %s", kdf->name, kdf->library->name,
		    kdf->library->version(), broken_limit(kdf, cost).text);
}

bool kdf_is_within_limits(const struct kdf *kdf, const struct kdf_cost *cost)
{
	return !*broken_limit(kdf, cost).text;
}

bool kdf_same_shape(const struct kdf_cost *a, const struct kdf_cost *b)
{
	return a->memory_kib == b->memory_kib && a->m_cost == b->m_cost &&
	       a->threads == b->threads && a->output_length == b->output_length;
}

bool kdf_same(const struct kdf *a, const struct kdf *b)
{
	return text_equal(a->name, b->name) && a->library == b->library && a->serial == b->serial;
}

uint32_t kdf_pbkdf2_blocks(const char *hash, uint32_t output_length)
{
	uint32_t block = 32;

	if (text_equal(hash, "sha1") || strstr(hash, "160"))
		block = 20;
	else if (text_equal(hash, "whirlpool") || strstr(hash, "512"))
		block = 64;
	else if (strstr(hash, "384"))
		block = 48;
	else if (strstr(hash, "224"))
		block = 28;
	return (MAX(output_length, 1) - 1) / block + 1;
}

uint32_t kdf_shortest_t_cost(const struct kdf *kdf, const struct scale *scale)
{
	return kdf->family == KDF_ARGON2I || kdf->family == KDF_ARGON2ID ? 1 : scale->min_t_cost;
}

double kdf_rough_ms(const struct kdf_cost *cost)
{
	if (!cost->memory_kib)
		return cost->t_cost * 0.001;
	return cost->t_cost * (double)cost->memory_kib / KIB_PER_MIB / MAX(cost->threads, 1);
}

bool kdf_fits_keyslot(const struct kdf *kdf)
{
	return kdf->family <= KDF_ARGON2ID;
}

const char *kdf_luks_type(const struct kdf *kdf)
{
	return kdf->family == KDF_PBKDF2 ? "pbkdf2" : kdf->name;
}

struct line kdf_describe(const struct kdf *kdf, const struct kdf_cost *cost)
{
	struct line line = line_printf("%s", kdf->name);

	if (kdf->family == KDF_SHA512_CHAIN)
		line_append(&line, " (a baseline only)");
	if (cost->memory_kib)
		line_append(&line, ", %s", format_size(cost->memory_kib).text);
	if (kdf->max_threads > 1 || kdf->memory == MEMORY_KIB)
		line_append(&line, ", %u %s%s", cost->threads, kdf->serial ? "lane" : "thread",
			    text_plural(cost->threads));
	return line;
}

const char *kdf_t_cost_name(enum kdf_family family)
{
	if (family == KDF_PBKDF2)
		return "iterations";
	return family <= KDF_ARGON2D ? "passes" : "time cost";
}

struct label kdf_describe_t_cost(enum kdf_family family, uint32_t t_cost)
{
	if (family == KDF_PBKDF2)
		return label_printf("%u iteration%s", t_cost, text_plural(t_cost));
	if (family <= KDF_ARGON2D)
		return label_printf("%u pass%s", t_cost, t_cost == 1 ? "" : "es");
	return label_printf("time cost %u", t_cost);
}
