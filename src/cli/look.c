// SPDX-License-Identifier: GPL-2.0-or-later
/* From the options of the commands that write nothing to their specs. */
#include "base/message.h"
#include "cli/commands.h"
#include "cli/specs.h"
#include "commands/audit.h"
#include "commands/calibrate.h"
#include "commands/list.h"

int run_calibrate(const struct options *options)
{
	CLEANUP(system_free) struct system system = { 0 };
	struct calibrate_spec spec = { .cost = specs_cost(options),
				       .timing = specs_timing(options, &system),
				       .format = options->format };
	int r = 0;

	if (options->root || spec.timing.opener == OPENER_GRUB)
		r = specs_read_system(options, &system);
	if (r < 0)
		return r;
	spec.opener_options = specs_opener_options(options, &system.root);
	return command_calibrate(&spec);
}

int run_list(const struct options *options)
{
	return command_list(options->kdf, options->impl, options->format->shape);
}

static int check_audit_options(const struct options *options)
{
	if (options->all + options->system + (options->operand_count > 0) != 1)
		return fail(-EINVAL, "audit needs one of these: devices, --system or --all");
	if (options->memory_kib.count > 1 || options->target_ms.count > 1)
		return fail(-EINVAL, "an audit takes one --mem and one --target, not a list");
	if (options->no_measure && options->target_ms.count && !options->profiles.count)
		return fail(-EINVAL, "--target needs times, so it cannot go with --no-measure "
				     "unless a --profile gives them");
	if (options->verify && options->no_measure)
		return fail(-EINVAL,
			    "--verify runs each keyslot, so it cannot go with --no-measure");
	if (options->verify && options->format->monitor)
		return fail(-EINVAL, "--format %s has no place for the times of --verify; use json",
			    options->format->name);
	return 0;
}

static int complete_audit_goal(const struct options *options, struct goal *goal)
{
	if (policy_has_times(&goal->policy) && options->no_measure && !options->profiles.count) {
		/* Nobody reads a monitor's notices. */
		if (options->format->monitor)
			return fail(-EINVAL,
				    "the policy has times, which --no-measure cannot check");
		notice("with --no-measure, the policy's times are not checked.");
	}
	for (size_t i = 0; i < options->ignored.count; i++)
		if (goal_ignore(options->ignored.items[i], goal) < 0)
			return fail_in(-EINVAL, "--ignore");
	return 0;
}

int run_audit(const struct options *options)
{
	CLEANUP(system_free) struct system system = { 0 };
	struct audit_spec spec = { .operands = options->operands,
				   .operand_count = options->operand_count,
				   .timing = specs_timing(options, &system),
				   .claim = specs_claim(options),
				   .measures = !options->no_measure,
				   .verifies = options->verify,
				   .fails_on_warning = options->fail_on != FAIL_ON_ERROR,
				   .format = options->format };
	int r = check_audit_options(options);

	if (options->system)
		spec.scope = AUDIT_SYSTEM;
	if (options->all)
		spec.scope = AUDIT_ALL;
	if (r == 0)
		r = specs_read_boot(options, &system);
	if (r == 0)
		r = specs_goal(options, &system, &spec.goal);
	if (r == 0)
		r = complete_audit_goal(options, &spec.goal);
	if (r < 0)
		return r;
	return command_audit(&spec);
}
