// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "cli/write_job.h"

/* What is checked and shown before a keyslot is written. `replaced` is NULL for an added key. */

/* Refuses what is weak, what the library would lower, and what does not fit or has no backup. */
int review_check(struct write_job *job, const struct keyslot *replaced);

/* The same, and then shows the change and what it means for the wait, and asks. */
int review_confirm(struct write_job *job, const struct keyslot *replaced);

/* Says what --priority ignore means for an unlock. */
void review_warn_if_ignored(const struct options *options, int number);

/* Sets the result's cumulative_ms for a keyslot that stays where it is. */
void review_wait_for_kept(struct write_job *job, const struct keyslot *kept,
			  enum priority priority);
