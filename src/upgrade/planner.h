// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "upgrade/state.h"

/*
 * Makes the volume's plan, in place of any that it had. Each step is rehearsed on the header that
 * the one before would leave, and judged as a retune is. A refused step is left out.
 */
void planner_plan(struct upgrade *upgrade, struct disk *disk);

/* What a step is judged with, in the plan and again when it is written. */
struct consent planner_consent(const struct disk *disk, const struct slot *slot);
