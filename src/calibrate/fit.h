// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "calibrate/model.h"

/* Draws the model's line through its short runs and its long runs, and sets its range. */
void fit_model(struct model *model);
