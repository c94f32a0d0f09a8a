// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "report/formats.h"
#include "timing/request.h"

struct calibrate_spec {
	struct cost_spec cost;
	struct timing_spec timing;
	struct line opener_options; /* as a command repeats them */
	const struct format *format;
};

int command_calibrate(const struct calibrate_spec *spec);
