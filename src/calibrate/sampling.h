// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "calibrate/model.h"

/* How much measuring a model deserves. */
struct sampling {
	double known_least_ms; /* of a run at the least cost, where one has been seen; or 0 */
	double longest_ms;     /* the longest time that it will be asked to predict */
	double budget_ms;      /* what a noisy machine may take; 0 to follow from longest_ms */
	double limit_ms;       /* no run goes past this; INFINITY for no limit */
	double patience_ms; /* no further run is begun that would end after this; 0 for no limit */
	bool needs_slope;   /* even if the least cost already exceeds longest_ms */
};

/*
 * Samples and fits `model`, whose kdf, shape and scale are set. It makes at most
 * MODEL_SAMPLES_MAX + 2 runs, whatever the timings, and fails as the probe does.
 */
int sampling_measure(const struct sampling *sampling, const struct probe *probe,
		     struct model *model);

/* The time that sampling takes on a quiet machine, unless the least cost takes longer. */
double sampling_usual_ms(double longest_ms);

/* What Argon2's least allowed cost may take, before anything has been measured. */
double sampling_guess_least_ms(const struct kdf_cost *shape);

/* A deadline that only a hang would pass. */
double sampling_deadline_ms(double expected_ms);
