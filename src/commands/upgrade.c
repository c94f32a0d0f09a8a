// SPDX-License-Identifier: GPL-2.0-or-later
/* Every keyslot whose key is known gets at least the cost that is asked for. */
#include "commands/all_keys.h"
#include "commands/writes.h"

const struct write_command command_upgrade = {
	.rules = { .is_minimum = true,
		   .is_for_all_keys = true,
		   .skips_failures = true,
		   .keeps_waits = true,
		   .converts_luks1 = true,
		   .audits_all = true },
	.find_changes = all_keys_find,
	.report = &volume_report,
};
