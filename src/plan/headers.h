// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "plan/plan.h"

/* What a plan does to a header as a whole: the conversion of LUKS1, and the backup. */

/* What keeps LUKS1 from being converted. `out_why` is a clause. */
enum obstacle headers_find_obstacle(const struct disk *disk, struct line *out_why);

/* Refuses a conversion for such an obstacle, or for what guard_change() would refuse. */
int headers_check_conversion(const struct disk *disk, const struct header *converted);

/* Before the keyslots are planned: whether the volume is converted. */
int headers_plan_conversion(struct disk *disk);

/* Afterwards: gives up a conversion that no keyslot needs, and names the backup. */
int headers_plan_backup(struct disk *disk);
