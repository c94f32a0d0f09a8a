// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "audit/findings.h"
#include "timing/timings.h"

/* Takes volumes through an audit: finds what opens each, times that, and has it judged. */
struct auditor {
	struct timings timings;
	const struct system *system;
	struct audit_policy policy; /* its unlockers are set for each volume */
	bool unlocker_was_named;
	bool timed, tries_key_files;

	struct audited_device *devices;
	size_t device_count, finding_count, failure_count;
	int first_error;
};

/* A volume that fails is counted, and does not stop the others. These fail only without memory. */
int auditor_add(struct auditor *auditor, const char *operand);
int auditor_add_system(struct auditor *auditor);

/* Says the latest failure's message, and counts it. */
void auditor_count_failure(struct auditor *auditor, int error);

void auditor_close(struct auditor *auditor);
