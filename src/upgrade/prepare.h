// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "upgrade/state.h"

/* Once the keys are known: asks about GRUB, and finds out about conversions and room. */
int prepare_disks(struct upgrade *upgrade);

/* Once the plan is made: names the backup of each volume that changes. */
void prepare_backups(struct upgrade *upgrade);
