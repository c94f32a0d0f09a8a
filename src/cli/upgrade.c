// SPDX-License-Identifier: GPL-2.0-or-later
#include "upgrade/upgrade.h"

#include "cli/commands.h"
#include "cli/consent.h"
#include "cli/policy.h"
#include "cli/prompt.h"
#include "cli/specs.h"

/* An empty line or the end of the input says that there are no more. */
static int next_passphrase(const char *prompt, struct secret *out)
{
	const struct key_source source = { NULL, UNSET, UNSET };

	return prompt_passphrase(&source, prompt, false, out) == 0 && out->length > 0;
}

static int check_options(const struct options *options)
{
	if (options->total_target_ms != UNSET &&
	    (options->target_ms.count || options->t_cost.count))
		return fail(-EINVAL,
			    "--total-target sets the time, so it takes no --target or --t-cost");
	if (options->header && options->operand_count != 1)
		return fail(-EINVAL, "--header needs exactly one device");
	for (size_t i = 0; i < options->key_files.count; i++)
		if (prompt_is_typed(&(struct key_source){ .path = options->key_files.items[i] }))
			return fail(
				-EINVAL,
				"at a terminal, leave out --key-file -; passphrases are asked for");
	if (!options->key_files.count &&
	    (options->key.offset != UNSET || options->key.size != UNSET))
		return fail(-EINVAL, "--keyfile-offset and --keyfile-size need a --key-file");
	return 0;
}

int command_upgrade(const struct options *options)
{
	CLEANUP(system_free) struct system system = { 0 };
	struct audit_policy policy;
	struct upgrade_spec spec = {
		.policy = options->policy ? &policy : NULL,
		.system = &system,
		.operands = options->operands,
		.operand_count = options->operand_count,
		.header = options->header,
		.backup_directory = options->backup_directory,
		.key_files = options->key_files,
		.key_offset = value_or(options->key.offset, 0),
		.key_size = value_or(options->key.size, 0),
		.cost = specs_cost(options),
		.timing = specs_timing(options, &system),
		.consent = consent_of(options),
		.total_target_ms = (double)value_or(options->total_target_ms, 0),
		.random_key = options->random_key,
		.dry_run = options->dry_run,
		.shape = options->format->shape,
	};
	bool reads_passphrases = spec.consent.attended || !options->key_files.count;
	const struct upgrade_dialog dialog = { reads_passphrases ? next_passphrase : NULL,
					       prompt_restore_echo, prompt_ask, prompt_confirm };

	return check_options(options) ?: policy_for_write(options, &policy, &spec.cost) ?: specs_read_system(options, &system) ?: upgrade_run(&spec, &dialog);
}
