// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "calibrate/sampling.h"
#include "calibrate/solve.h"
#include "cli/plugins.h"
#include "cli/profiles.h"
#include "cli/unlocker.h"

/* The times of whatever will unlock: measured here or read from profiles, and remembered. */
struct timings {
	const struct options *options;
	struct machine machine;
	struct profiles profiles;
	struct plugins plugins;
	struct unlocker unlocker;
	struct model *models; /* all that were used, before --slowdown */
	size_t model_count;
	double longest_ms;   /* of the targets that share the models */
	size_t shapes_ahead; /* that share what is left of --max-time */
	double spent_ms;

	/* The latest shape that could not be measured, so that its other targets do not try again.
	 */
	struct cell failed_cell;
	int failed_error;
	struct line failed_message;
};

int timings_open(const struct options *options, struct timings *out);
void timings_close(struct timings *timings);

struct timing_source timings_source(struct timings *timings);

/* A model for an existing keyslot or digest, with as much effort as `longest_ms` deserves. */
int timings_model(struct timings *timings, const struct kdf *kdf, const struct kdf_cost *cost,
		  enum profile_latitude latitude, double longest_ms, struct model *out);

/* A quick model of the usual volume digest, which makes a saved result a complete profile. */
int timings_digest_model(struct timings *timings, struct model *out);

/* Whether an unlock on this machine shows the time that is being predicted. */
bool timings_are_of_this_machine(const struct timings *timings);

/* A first guess at how long measuring one shape takes. */
double timings_guess_ms(const struct kdf_cost *shape, double longest_ms);
