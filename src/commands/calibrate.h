// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "report/formats.h"
#include "timing/request.h"

int command_calibrate(const struct cost_spec *spec, const struct timing_spec *timing,
		      const struct format *format);
