// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/strength.h"

#include "audit/attack.h"
#include "base/units.h"

static void write_attacker(FILE *out, const struct keyslot_cost *before,
			   const struct keyslot_cost *cost, const char *whose)
{
	double likely = attack_likely_guesses_per_s(cost);
	double old = before ? attack_likely_guesses_per_s(before) : NAN;
	struct line rate = line_printf("%s", attack_format_rate(likely).text);
	/* The row has no room for this beside a second rate or a keyslot. */
	const char *where = before || *whose ? "" : " on a larger one";

	if (attack_why_unknown(cost)) {
		ROW(out, "attacker", "%s", attack_why_unknown(cost));
		return;
	}
	if (!isnan(old) && old != likely)
		rate = line_printf("%s -> %s", attack_format_rate(old).text, rate.text);
	ROW(out, "attacker", "%s guesses a second on an " ATTACK_GPU "%s%s", rate.text,
	    attack_describe_ceiling(cost, where).text, whose);
}

void strength_write_enough(FILE *out, const struct keyslot_cost *cost)
{
	if (!attack_why_unknown(cost) && !keyslot_missed_minimum(cost))
		ROW(out, "enough", "a passphrase of %s",
		    attack_describe_enough(attack_rounded_guesses_per_s(cost)).text);
}

void strength_write(FILE *out, const struct keyslot_cost *before, const struct keyslot_cost *cost,
		    const char *whose)
{
	write_attacker(out, before, cost, whose);
	strength_write_enough(out, cost);
}

void strength_write_volume(FILE *out, const struct audited_device *before,
			   const struct audited_device *device)
{
	const struct keyslot *easiest = attack_easiest(device);
	const struct keyslot *old = before ? attack_easiest(before) : NULL;
	struct label whose = { "" };

	if (!easiest)
		return;
	FOR_EACH_AUDITED (other, device)
		if (other->passphrase && !keyslot_same_cost(&other->keyslot.kdf, &easiest->kdf))
			whose = label_printf(", for keyslot %d, the weakest", easiest->number);
	write_attacker(out, old ? &old->kdf : NULL, &easiest->kdf, whose.text);
	strength_write_enough(out, &attack_weakest(device)->kdf);
}

struct line strength_describe_stronger(const struct result *result, bool names_target)
{
	const struct stronger *stronger = &result->stronger;
	struct line text =
		line_printf("--mem %s", format_size_option(stronger->cost.memory_kib).text);

	if (names_target || isnan(result->cell.target_ms))
		line_append(&text, " --target %s",
			    format_time_option((uint64_t)attack_round(stronger->wait_ms)).text);
	line_append(&text, " is about %g times as strong", attack_round(stronger->factor));
	return text;
}
