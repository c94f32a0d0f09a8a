// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "report/plan.h"

/* A writing command says which volumes, which keys and which goal, and how it reports. */
struct write_command {
	struct goal_rules rules;
	bool looks_at_system; /* at its other volumes too, if one of them is named */
	int (*find_changes)(
		struct plan *plan); /* with their keys, in volumes that have been read */
	const struct plan_report *report;
};

/* Reads the volumes, finds the changes, plans them, shows the plan, asks, writes and reports. */
int driver_run(const struct write_command *command, const struct write_spec *given);
