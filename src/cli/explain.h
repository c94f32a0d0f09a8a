// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "cli/timings.h"

/* Says what makes this machine's timings differ from a boot's, and what could not be checked. */
void explain_machine(const struct timings *timings);

/* Says once what disturbed the measurements, and the remedy. */
void explain_disturbance(unsigned int disturbance);

/* Says what gave way, what is weak and, in a grid, why a cell has no cost. */
void explain_results(const struct options *options, const struct result *results, size_t count);

/* A report without results yet. For JSON it measures the digest too, into `digest`. */
struct report explain_new_report(struct timings *timings, struct model *digest);

/* Writes the results in the chosen format. */
void explain_write_report(struct timings *timings, const struct result *results, size_t count,
			  size_t per_shape);

/* All of these, for the end of a calibration: the report, the notices and the verdict. */
int explain_and_report(struct timings *timings, const struct result *results, size_t count,
		       size_t per_shape);

/* Fails for a single result without a cost, or one too uncertain for a program to rely on. */
int explain_verdict(const struct options *options, const struct result *result);
