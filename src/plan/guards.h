// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "plan/plan.h"

/* Every refusal that protects a key or a boot, with the option or the answer that lifts it. */

/* Refuses a volume whose keyslots are not ours to change. */
int guard_volume(const struct header *header, const struct volume_boot *boot);

/* Refuses options for one keyslot that only LUKS2 can carry out. */
int guard_luks1_options(const struct disk *disk);

/* Refuses to replace a keyslot that another tool manages. */
int guard_managed(const struct header *header, const struct keyslot *keyslot);

/* Judges a rehearsed change by the headers before and after it, for each opener of its key. */
int guard_change(const struct disk *disk, const struct change *change, const struct header *now,
		 const struct header *after, struct question *out_question);

/* Judges the wait of a change that no order protects, once the audits have their times. */
int guard_wait(const struct disk *disk, const struct change *change, struct question *out_question);
