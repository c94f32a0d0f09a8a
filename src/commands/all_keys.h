// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "plan/plan.h"

/*
 * Gives every keyslot of every volume a change, with its key where that is among the boot's keys,
 * the key files and the passphrases. They are tried in that order.
 */
int all_keys_find(struct plan *plan);
