// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "upgrade/state.h"

/* Refuses a spec whose cost no keyslot could have. Nothing is measured. */
int costs_check(struct upgrade *upgrade);

bool costs_keep_pbkdf2(const struct upgrade_spec *spec);

/* Decides whether a keyslot with a known key changes, and to what cost. It sets slot->plan. */
void costs_decide(struct upgrade *upgrade, const struct disk *disk, struct slot *slot);
