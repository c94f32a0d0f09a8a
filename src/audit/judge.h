// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "audit/audit.h"
#include "audit/goal.h"

/* Adds the findings to a surveyed device, in the order of their fixes. */
int judge_device(const struct goal *goal, struct audited_device *device);

/* A bit for each finding that the cost itself is too low for, whatever opens its keyslot. */
uint32_t judge_cost(const struct policy *policy, const struct keyslot_cost *cost);

/* The path of the header, as a shell word. */
struct line judge_path(const struct volume_boot *boot);

struct line judge_command_to_remove(const struct goal *goal, const struct audited_device *device,
				    int number);

/* The command that rewrites a keyslot at nearly its cost, so that it is tried last; or "". */
struct line judge_command_to_go_last(const struct goal *goal, const struct audited_device *device,
				     int number);

/* The rest is shared by the files that make findings. */

struct judge {
	const struct goal *goal;
	struct audited_device *device;
	/* The device as one program meets it: the first that opens it, or Linux after GRUB. */
	const struct audited_device *stage;
	const struct opener *opener;
	struct line path;    /* as a shell word */
	uint32_t unfinished; /* a bit for each keyslot of an interrupted retune */
	int live_spare;      /* the keyslot of a running write that is about to go, or -1 */
	bool changes_key;    /* that is a change-key */
	bool stays_luks1;    /* the fixes do not convert it */
	int error;
};

/* Returns NULL for a finding that is ignored, or that the device has already. */
struct finding *judge_report(struct judge *judge, enum finding_kind kind, int keyslot,
			     struct remedy remedy, const char *format, ...) PRINTF_LIKE(5, 6);

/* The header, the images that boot, whether the keyslots open, and whether they meet the goal. */
void judge_header(struct judge *judge);
void judge_images(struct judge *judge);
void judge_unlocking(struct judge *judge);
void judge_goal(struct judge *judge);

/* Turns the remedies into commands that work one after another, and sorts the findings by them. */
void judge_write_fixes(struct judge *judge);

/* Whether this stage is the one that the keyslot's cost is chosen for. */
static inline bool judge_owns(const struct judge *judge, const struct audited_keyslot *audited)
{
	return audited->past_grub == (judge->stage != judge->device);
}
