// SPDX-License-Identifier: GPL-2.0-or-later
/* Each keyslot that the old key opens gets the new one, and keeps its cost. */
#include "commands/new_key.h"
#include "commands/writes.h"

const struct write_command command_change_key = {
	.rules = { .keeps_cost = true, .keeps_priority = true },
	.looks_at_system = true,
	.find_changes = new_key_find,
	.report = &keyslot_report,
};
