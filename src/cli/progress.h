// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "cli/options.h"

/* A line on a terminal that says what is running and how long is left. */

void progress_configure(const struct options *options);

/* Sets how long the steps that have not begun will take. */
void progress_expect(double future_ms);

/* Begins a step, and takes its time out of the future. */
void progress_step(const char *text, double expected_ms);

/* Corrects how long the current step will take from now. */
void progress_revise(double left_ms);

/* Ends the current step, and clears the line for a result or a question. */
void progress_pause(void);
