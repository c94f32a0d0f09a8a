// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "report/notes.h"

/* What the user is told of a plan, and of what came of it. */

/* How a command reports. The driver calls these in this order. */
struct plan_report {
	void (*introduce)(const struct plan *plan); /* before anything is measured */
	int (*show)(struct plan *plan);
	struct line (*question)(const struct plan *plan); /* that confirms the writes */
	int (*conclude)(struct plan *plan); /* writes the results, and fails by them */
	bool is_profile;                    /* its JSON is one too */
};

/* On keyslots that the user has picked, on all keyslots of the volumes, and on a removal. */
extern const struct plan_report keyslot_report, volume_report, removal_report;

/* After a failure with this code: reports a calibration that gave no cost. Returns the code. */
int plan_report_no_cost(const struct plan *plan, const struct result *result, int code);

/*
 * For each volume, one now-and-after table and its notes. That is a message for the person who
 * decides, or the result itself if it is text and nothing is to be written.
 */
int plan_show(const struct plan *plan, enum grouping grouping);

/* The rows beneath a volume's table. */
void plan_write_strength(FILE *out, const struct disk *disk, enum grouping grouping);

/* Warns of each key that the plan holds, and that is easy to guess at its keyslot's cost. */
void plan_notice_easy_keys(const struct plan *plan);

/* One line on what became of a change. */
void plan_write_change(FILE *out, const struct disk *disk, const struct change *change);

/* What an upgrade has written, and what remains. */
void plan_write_outcome(FILE *out, const struct plan *plan);

/* What became of the change, as JSON's "action". NULL for a write that did not happen. */
const char *plan_action(const struct disk *disk, const struct change *change);

/* Writes an upgrade to stdout as JSON, or its results as CSV. */
void plan_write_document(const struct plan *plan);

/* Says which time to believe if a new keyslot did not open in the predicted one. Otherwise "". */
struct line plan_explain_measured(const struct plan *plan, const struct change *change);
