// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/policy.h"

#include <strings.h>

#include "audit/policy_file.h"
#include "cli/commands.h"
#include "cli/specs.h"

static void override_kdf(const char *name, struct site_rules *site)
{
	site->has_kdf = true;
	site->kdf = strcasestr(name, "pbkdf2")         ? KDF_PBKDF2
		    : strcasecmp(name, "argon2i") == 0 ? KDF_ARGON2I
						       : KDF_ARGON2ID;
	if (site->kdf == KDF_PBKDF2)
		site->min_memory_kib = 0;
}

static void override(const struct options *options, struct site_rules *site)
{
	uint64_t kib = list_first(&options->memory_kib, list_first(&options->m_cost, 0));

	/* An audit checks --mem by itself. */
	if (kib)
		site->min_memory_kib = site->max_memory_kib =
			options->command->bit == AUDIT ? 0 : kib;
	if (options->min_memory_kib != UNSET)
		site->min_memory_kib = options->min_memory_kib;
	if (site->min_memory_kib > site->max_memory_kib)
		site->max_memory_kib = 0;
	if (options->kdf)
		override_kdf(options->kdf, site);
	else if (site->min_memory_kib && site_least_kdf(site) == KDF_PBKDF2)
		site->has_kdf = false;
	if (options->target_ms.count || options->t_cost.count || options->total_target_ms != UNSET)
		site->min_time_ms = site->max_wait_ms = site->target_ms = 0;
}

int policy_of(const struct options *options, struct audit_policy *out)
{
	int r;

	*out = (struct audit_policy){ .target_ms = NAN,
				      .tolerance = specs_cost(options).tolerance };
	if (!options->policy)
		return 0;
	r = policy_file_read(options->policy, out);
	if (r == 0)
		override(options, &out->site);
	return r;
}

int policy_for_write(const struct options *options, struct audit_policy *out,
		     struct cost_spec *cost)
{
	struct site_rules *site = &out->site;
	int r = policy_of(options, out);

	if (r < 0 || !options->policy)
		return r;
	cost->auto_least_kib = site->min_memory_kib;
	cost->auto_most_kib = site->max_memory_kib;
	if (request_names_memory(cost))
		return 0;
	cost->auto_memory |= !cost->t_cost.count;
	/* A given t_cost goes with the default memory, or with the nearest size in the range. */
	if (cost->t_cost.count && request_is_for_argon2(cost) && site->max_memory_kib &&
	    site->max_memory_kib < DEFAULT_MEMORY_KIB)
		cost->memory_kib = (struct list){ &site->max_memory_kib, 1 };
	if (cost->t_cost.count && request_is_for_argon2(cost) &&
	    site->min_memory_kib > DEFAULT_MEMORY_KIB)
		cost->memory_kib = (struct list){ &site->min_memory_kib, 1 };
	return 0;
}
