// SPDX-License-Identifier: GPL-2.0-or-later
#include "luks/keyslot.h"

#include "base/units.h"
#include "kdf/strength.h"

static const char *const type_names[] = {
	[KDF_PBKDF2] = "pbkdf2", [KDF_ARGON2I] = "argon2i", [KDF_ARGON2ID] = "argon2id"
};

const char *priority_name(enum priority priority)
{
	static const char *const names[] = { "ignore", "normal", "prefer" };

	return names[priority];
}

const char *keyslot_type_name(enum kdf_family family)
{
	return type_names[family];
}

bool keyslot_parse_type(const char *name, enum kdf_family *out_family)
{
	for (size_t i = 0; i < ARRAY_SIZE(type_names); i++) {
		if (text_equal(name, type_names[i])) {
			*out_family = (enum kdf_family)i;
			return true;
		}
	}
	return false;
}

struct label keyslot_kdf_name(const struct keyslot_cost *cost)
{
	if (cost->family == KDF_PBKDF2)
		return label_printf("pbkdf2-%s", cost->hash.text);
	return label_printf("%s", type_names[cost->family]);
}

struct line keyslot_describe_shape(const struct keyslot_cost *cost)
{
	struct line line = line_printf("%s", keyslot_kdf_name(cost).text);

	if (cost->family != KDF_PBKDF2)
		line_append(&line, ", %s, %u thread%s", format_size(cost->cost.memory_kib).text,
			    cost->cost.threads, text_plural(cost->cost.threads));
	return line;
}

struct line keyslot_describe(const struct keyslot_cost *cost)
{
	return line_printf("%s, %s", keyslot_describe_shape(cost).text,
			   kdf_describe_t_cost(cost->family, cost->cost.t_cost).text);
}

bool keyslot_same_shape(const struct keyslot_cost *a, const struct keyslot_cost *b)
{
	return text_equal(keyslot_kdf_name(a).text, keyslot_kdf_name(b).text) &&
	       a->cost.memory_kib == b->cost.memory_kib && a->cost.threads == b->cost.threads;
}

bool keyslot_same_cost(const struct keyslot_cost *a, const struct keyslot_cost *b)
{
	return keyslot_same_shape(a, b) && a->cost.t_cost == b->cost.t_cost;
}

const char *keyslot_missed_minimum(const struct keyslot_cost *cost)
{
	return strength_missed_minimum(cost->family, cost->hash.text, &cost->cost);
}

double keyslot_guesses_per_s(const struct keyslot_cost *cost)
{
	return strength_guesses_per_s(cost->family, cost->hash.text, &cost->cost);
}

double keyslot_likely_guesses_per_s(const struct keyslot_cost *cost)
{
	return strength_likely_guesses_per_s(cost->family, cost->hash.text, &cost->cost);
}

double keyslot_work(const struct kdf_cost *cost)
{
	return (double)MAX(cost->memory_kib, 1) * cost->t_cost;
}

static bool have_rates(const struct keyslot_cost *a, const struct keyslot_cost *b)
{
	return !isnan(keyslot_guesses_per_s(a)) && !isnan(keyslot_guesses_per_s(b));
}

bool keyslot_is_cheaper(const struct keyslot_cost *a, const struct keyslot_cost *b)
{
	if (have_rates(a, b))
		return keyslot_guesses_per_s(a) > keyslot_guesses_per_s(b);
	/* Argon2 below the minimums can be cheaper than any PBKDF2. */
	if (!keyslot_missed_minimum(a) != !keyslot_missed_minimum(b))
		return keyslot_missed_minimum(a);
	if ((a->family == KDF_PBKDF2) != (b->family == KDF_PBKDF2))
		return a->family == KDF_PBKDF2;
	return keyslot_work(&a->cost) < keyslot_work(&b->cost);
}

const char *keyslot_weaker(const struct keyslot_cost *cost, const struct keyslot_cost *other)
{
	if (cost->family < other->family)
		return "a lesser KDF";
	if (cost->cost.memory_kib < other->cost.memory_kib)
		return "less memory";
	if (!keyslot_is_cheaper(cost, other))
		return NULL;
	if (!have_rates(cost, other))
		return "less work";
	if (keyslot_likely_guesses_per_s(cost) <= keyslot_likely_guesses_per_s(other))
		return "more guesses a second for an attacker whose card is large enough";
	return "more guesses a second for an attacker";
}
