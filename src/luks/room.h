// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/plan.h"
#include "luks/snapshot.h"

/* Tries on a copy in memory whether the plan's token fits, and one more keyslot with its cipher. */
int room_check(const struct device *device, const struct plan *plan);
