// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "calibrate/result.h"
#include "measure/machine.h"
#include "timing/timings.h"

/* What a calibration or a write has to say. */
struct report {
	const struct machine *machine;
	const struct result *results; /* by KDF, then memory, then target */
	size_t result_count, results_per_shape;
	const struct model *models;
	size_t model_count;
	const struct model *digest;          /* or NULL */
	struct json_object *profile_machine; /* described in place of `machine`, or NULL */
	bool is_for_unknown_grub;            /* nothing tells its version */
	const char *foreign_architecture;    /* of the system, or "" */
	struct line usual_command;           /* with which the default grid ends, or "" */
	double slowdown;                     /* that was given, or 0 */
};

/* A report of the models that were used, and of these results. */
struct report report_of(const struct timings *timings, const struct result *results, size_t count,
			size_t per_shape);

/* The attacker's rate against a result's cost, or NAN. */
double result_guesses_per_s(const struct result *result);

/* The cryptsetup options for a result, or "" if LUKS2 cannot store its cost or its library stands
 * in. */
struct line args_for_cryptsetup(const struct result *result);
