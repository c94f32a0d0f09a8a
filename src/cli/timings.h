// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "calibrate/sampling.h"
#include "calibrate/solve.h"
#include "cli/options.h"
#include "measure/machine.h"

/* The times of the machine that will unlock, measured here and remembered. */
struct timings {
	const struct options *options;
	struct machine machine;
	struct model *models; /* all that were measured */
	size_t model_count;
	double longest_ms;   /* of the targets that share the models */
	size_t shapes_ahead; /* that share what is left of --max-time */
	double spent_ms;
};

int timings_open(const struct options *options, struct timings *out);
void timings_close(struct timings *timings);

struct timing_source timings_source(struct timings *timings);

/* A first guess at how long measuring one shape takes. */
double timings_guess_ms(const struct kdf_cost *shape, double longest_ms);
