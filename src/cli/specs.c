// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/specs.h"

#include "audit/inventory.h"
#include "audit/policy_file.h"
#include "base/units.h"
#include "cli/commands.h"
#include "measure/sysfile.h"
#include "report/formats.h"
#include "system/initramfs.h"

static struct cost_use use_of(const struct options *options)
{
	const struct format *format = options->format;
	bool writes = options->command->bit & WRITES;

	return (struct cost_use){
		.name = format->for_programs ? label_printf("--format %s", format->name)
					     : label_printf("%s", options->command->name),
		.relied_on = writes || format->for_programs,
		.in_keyslot = writes || format->for_keyslots,
		.in_volume = writes,
		.in_login_defs = format->for_passwords,
		.key_bits = format->key_bits,
		.lacks_hash = format->lacks_hash,
		.lacks_threads = format->lacks_threads,
	};
}

struct cost_spec specs_cost(const struct options *options)
{
	return (struct cost_spec){
		.kdfs = options->kdf,
		.libraries = options->impl,
		.memory_kib = options->memory_kib,
		.m_cost = options->m_cost,
		.target_ms = options->target_ms,
		.t_cost = options->t_cost,
		.threads = options->threads,
		.key_bits = value_or(options->key_bits, 0),
		.min_memory_kib = value_or(options->min_memory_kib, 0),
		.rounding = (enum rounding)value_or(options->rounding, ROUND_NEAREST),
		.tolerance = options->tolerance_percent / 100 ?: DEFAULT_TOLERANCE,
		.auto_memory = options->auto_memory,
		.allow_slower = options->allow_slower,
		.allow_disturbed = options->allow_disturbed,
		.verify = options->verify,
		.use = use_of(options),
	};
}

int specs_read_system(const struct options *options, struct system *out)
{
	const struct system_spec spec = { options->root, "",
					  sysfile_number("/proc", "meminfo", "MemTotal") };

	return failure_blame("--root", system_read(&spec, out));
}

int specs_read_boot(const struct options *options, struct system *out)
{
	bool is_needed = options->root || !options->operand_count;
	int r = specs_read_system(options, out);

	if (r < 0)
		return r;
	/* Unpacking takes seconds, and tells nothing of another system's volume. */
	for (size_t i = 0; !is_needed && i < options->operand_count; i++)
		is_needed = inventory_is_of_system(out, options->operands[i], options->header);
	if (is_needed)
		initramfs_read_all(out);
	keyboard_conclude(&out->root, system_file(out, &out->grub.keymap_origin), &out->keyboard);
	return 0;
}

struct timing_spec specs_timing(const struct options *options, const struct system *system)
{
	struct cost_use use = use_of(options);
	bool default_memory = !options->memory_kib.count && !options->m_cost.count;

	return (struct timing_spec){
		.opener = (enum opener_kind)value_or(options->opener, OPENER_HOST),
		.system = system,
		.profiles = options->profiles,
		.unlock_memory_kib = value_or(options->unlock_memory_kib, 0),
		.slowdown = options->slowdown,
		.max_time_ms = (double)value_or(options->max_time_ms, 0),
		.derived_here = use.in_volume,
		.must_boot =
			use.in_volume || options->auto_memory || (use.relied_on && default_memory),
		.verbose = options->verbose,
	};
}

struct line specs_opener_options(const struct options *options, const struct root *root)
{
	struct line words = { "" };

	if (options->root)
		line_append(&words, " --root=%s",
			    text_pasteable_word(root_is_running(root) ? "/" : root->directory.text)
				    .text);
	if (specs_claim(options).source == CLAIM_BY_OPTION || options->opener == OPENER_GRUB)
		line_append(&words, " --unlocker %s",
			    options->opener == OPENER_GRUB ? "grub" : "host");
	if (options->unlock_memory_kib != UNSET)
		line_append(&words, " --unlock-mem %s",
			    format_size_option(options->unlock_memory_kib).text);
	if (options->slowdown)
		line_append(&words, " --slowdown %g", options->slowdown);
	for (size_t i = 0; i < options->profiles.count; i++)
		line_append(&words, " --profile=%s",
			    text_pasteable_word(options->profiles.items[i]).text);
	return words;
}

static bool tells_memory(const struct options *options)
{
	return options->memory_kib.count || options->m_cost.count || options->auto_memory ||
	       options->unlock_memory_kib != UNSET || options->profiles.count || options->policy;
}

int specs_goal(const struct options *options, const struct system *system, struct goal *out)
{
	int r;

	*out = (struct goal){ .cost = specs_cost(options),
			      .total_target_ms = (double)value_or(options->total_target_ms, 0),
			      .random_key = options->random_key,
			      .tells_memory = tells_memory(options),
			      .opener_options = specs_opener_options(options, &system->root) };
	if (!options->policy)
		return 0;
	r = failure_blame("--policy", policy_file_read(options->policy, out));
	goal_override_policy(out);
	return r;
}

struct opener_claim specs_claim(const struct options *options)
{
	struct opener_claim claim = { CLAIM_BY_OPTION,
				      (enum opener_kind)value_or(options->opener, OPENER_HOST) };

	if (options->command->bit & (UPGRADE | REMOVE_KEY))
		claim.source = CLAIM_FOR_ALL;
	if (options->opener == UNSET)
		claim.source = CLAIM_NONE;
	return claim;
}
