// SPDX-License-Identifier: GPL-2.0-or-later
#include "audit/attack.h"

#define YEAR_S (365.25 * 24 * 3600)
#define ENOUGH_GPUS 1000
#define ENOUGH_YEARS 100
#define LIST_WORDS 7776
#define LETTERS_AND_DIGITS 62

double attack_round(double figure)
{
	return isnan(figure) ? NAN : strtod(label_printf("%.2g", figure).text, NULL);
}

double attack_rounded_guesses_per_s(const struct keyslot_cost *cost)
{
	return attack_round(keyslot_guesses_per_s(cost));
}

double attack_likely_guesses_per_s(const struct keyslot_cost *cost)
{
	return attack_round(keyslot_likely_guesses_per_s(cost));
}

struct label attack_format_rate(double guesses_per_s)
{
	if (guesses_per_s >= 1e6)
		return label_printf("%g million", guesses_per_s / 1e6);
	if (guesses_per_s >= 1e3)
		return label_printf("%.0f,%03.0f", floor(guesses_per_s / 1e3),
				    fmod(guesses_per_s, 1e3));
	return label_printf("%g", guesses_per_s);
}

struct label attack_describe_ceiling(const struct keyslot_cost *cost, const char *where)
{
	double ceiling = attack_rounded_guesses_per_s(cost);

	if (attack_likely_guesses_per_s(cost) < ceiling)
		return label_printf(" (at most %s%s)", attack_format_rate(ceiling).text, where);
	return (struct label){ "" };
}

const char *attack_why_unknown(const struct keyslot_cost *cost)
{
	if (!isnan(keyslot_guesses_per_s(cost)))
		return NULL;
	if (cost->family != KDF_PBKDF2 && cost->cost.memory_kib < KIB_PER_MIB)
		return "no published rate holds below 1 MiB";
	return "no published rate for such a cost";
}

double attack_enough_bits(double guesses_per_s)
{
	/* On average, a search ends after half of the candidates. */
	return ceil(10 * log2(2 * guesses_per_s * ENOUGH_GPUS * ENOUGH_YEARS * YEAR_S)) / 10;
}

double attack_enough_words(double guesses_per_s)
{
	return ceil(attack_enough_bits(guesses_per_s) / log2(LIST_WORDS));
}

struct line attack_describe_enough(double guesses_per_s)
{
	double words = attack_enough_words(guesses_per_s);

	return line_printf("%.0f random word%s, or %.0f random letters and digits", words,
			   text_plural((uint64_t)words),
			   ceil(attack_enough_bits(guesses_per_s) / log2(LETTERS_AND_DIGITS)));
}

bool attack_is_easy(const struct audited_keyslot *audited, double bits)
{
	double rate = attack_rounded_guesses_per_s(&audited->keyslot.kdf);

	/* Without a published rate, an attacker is still as fast as the machine that unlocks. */
	if (isnan(rate))
		rate = 1e3 / fmax(audit_rough_ms(audited), 1);
	return bits < log2(rate * YEAR_S);
}

const struct keyslot *attack_weakest(const struct audited_device *device)
{
	const struct keyslot *weakest = NULL;

	FOR_EACH_KEYSLOT (keyslot, &device->header)
		if (audit_keyslot(device, keyslot->number)->passphrase &&
		    (!weakest || keyslot_is_cheaper(&keyslot->kdf, &weakest->kdf)))
			weakest = keyslot;
	return weakest;
}

const struct keyslot *attack_easiest(const struct audited_device *device)
{
	const struct keyslot *easiest = attack_weakest(device);

	FOR_EACH_AUDITED (audited, device)
		if (audited->passphrase && keyslot_likely_guesses_per_s(&audited->keyslot.kdf) >
						   keyslot_likely_guesses_per_s(&easiest->kdf))
			easiest = &audited->keyslot;
	return easiest;
}

double attack_weakest_guesses_per_s(const struct audited_device *device)
{
	const struct keyslot *weakest = attack_weakest(device);
	return weakest ? attack_rounded_guesses_per_s(&weakest->kdf) : NAN;
}
