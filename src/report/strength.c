// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/strength.h"

#include "audit/attack.h"
#include "base/units.h"

static void write_attacker(FILE *out, const struct keyslot_cost *before,
			   const struct keyslot_cost *cost, const char *whose)
{
	struct line rate, old_rate = { "" };

	if (attack_why_unknown(cost)) {
		ROW(out, "attacker", "%s", attack_why_unknown(cost));
		return;
	}
	rate = attack_describe_rate(cost);
	if (before && !attack_why_unknown(before))
		old_rate = attack_describe_rate(before);
	if (*old_rate.text && !text_equal(old_rate.text, rate.text))
		rate = line_printf("from %s to %s", old_rate.text, rate.text);
	ROW(out, "attacker", "%s guesses a second on an " ATTACK_GPU "%s", rate.text, whose);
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

struct label strength_name_weakest(const struct audited_device *device)
{
	const struct keyslot *weakest = attack_weakest(device);

	FOR_EACH_AUDITED (audited, device)
		if (audited->passphrase && keyslot_is_cheaper(&weakest->kdf, &audited->keyslot.kdf))
			return label_printf(", for keyslot %d, the weakest", weakest->number);
	return label_printf("%s", "");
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
