// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "upgrade/state.h"

/* Plans every volume. With a total target, it first shares that among them. */
void shares_plan_all(struct upgrade *upgrade);

/* The wait for all volumes, as the boot opens them; NAN if one is not known. */
double shares_boot_ms(const struct upgrade *upgrade, bool after);
