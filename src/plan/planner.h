// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "plan/plan.h"

/*
 * Rehearses the best case of every volume's changes, so that a refusal or a question comes before
 * anything is measured.
 */
int planner_preview(struct plan *plan);

/*
 * Plans the changes of an open volume that has its audit, in place of any plan that it had. Each is
 * rehearsed on the header that the one before would leave. A terminal is asked where that helps.
 */
int planner_plan(struct disk *disk);
