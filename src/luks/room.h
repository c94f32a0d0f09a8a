// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/journal.h"
#include "luks/snapshot.h"

/* Tries on a copy whether the journal's token fits, and `count` more keyslots with its cipher. */
int room_check(const struct device *device, const struct journal *journal, int count);
