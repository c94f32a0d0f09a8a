// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "plan/plan.h"

/* What a plan does to a header as a whole: the conversion of LUKS1, and the backup. */

/* One that is missing is made before the first write. */
int headers_check_directory(const char *path);

/* Before the keyslots are planned: whether the volume is converted. */
int headers_plan_conversion(struct disk *disk);

/* Afterwards: gives up a conversion that no keyslot needs, and names the backup. */
int headers_plan_backup(struct disk *disk);
