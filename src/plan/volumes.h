// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "plan/plan.h"

/* Finding the volumes of a plan, and reading their headers. */

/*
 * Fails only without memory. A volume that is not found gets its own failure. `with_others` adds
 * the rest of the system's volumes, as left out, if one of them was named.
 */
int volumes_find(struct plan *plan, bool with_others);

/* Reads the header and the journal, finds the openers and their keys, and checks that it is ours.
 */
int disk_read(struct disk *disk);

/* These open the volume unless it is open, close any other, and fail if its header has changed. */
int disk_open(struct disk *disk);
int disk_open_to_write(struct disk *disk, int (*restore)(struct disk *disk));

/* Opens it again, with whatever header it has now. */
int disk_reread(struct disk *disk);

/* Fails if no backup can be made, and the file is not that of an earlier run either. */
int disk_check_backup(const struct disk *disk);

/* Finds its openers again, by what the user has answered. */
void disk_take_consent(struct disk *disk, const struct consent *consent);

/* Asks, and takes the answer. Returns 1 for yes, and 0 for no. */
int disk_ask(struct disk *disk, const struct question *question);
