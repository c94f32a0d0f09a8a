// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "timing/request.h"

/* Answers every cell of the request into `results`. A cell that has no cost is no failure. */
int calibration_run(const struct request *request, struct timings *timings, struct result *results);
