// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "cli/options.h"
#include "timing/request.h"

/* The parts of a spec that several commands share. They point into the options. */

struct cost_spec specs_cost(const struct options *options);

/* `system` has to be read before the spec is used, or to be all zero. */
struct timing_spec specs_timing(const struct options *options, const struct system *system);

int specs_read_system(const struct options *options, struct system *out);

/* Writes results to stdout in the chosen format. */
void specs_report(const struct options *options, struct timings *timings,
		  const struct result *results, size_t count, size_t per_shape);
