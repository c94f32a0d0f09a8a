// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/report.h"

#include "audit/attack.h"
#include "audit/openers.h"

double result_guesses_per_s(const struct result *result)
{
	const struct keyslot_cost cost = result_keyslot_cost(result);

	return result_has_cost(result) && !result->random_key ? attack_rounded_guesses_per_s(&cost)
							      : NAN;
}

struct report report_of(const struct timings *timings, const struct result *results, size_t count,
			size_t per_shape)
{
	return (struct report){
		.machine = &timings->machine,
		.results = results,
		.result_count = count,
		.results_per_shape = per_shape,
		.models = timings->used.all,
		.model_count = timings->used.count,
		.digest = timings->digest.kdf ? &timings->digest : NULL,
		.profile_machine = profiles_machine(&timings->profiles, timings->used.all),
		.is_for_unknown_grub = timings->spec.opener == OPENER_GRUB &&
				       !grub_is_known(timings_grub_build(timings)),
		.foreign_architecture = timings_foreign_architecture(timings),
		.slowdown = timings->spec.slowdown,
	};
}
