// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "upgrade/state.h"

/* About how long the writes will take, or NAN. */
double execute_estimate_ms(const struct upgrade *upgrade);

/* Carries the plan out. A volume that fails gets its failure, and the others go on. */
void execute_all(struct upgrade *upgrade);
