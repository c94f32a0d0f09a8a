// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "cli/options.h"

/* What is running and how long is left: a line on a terminal, or JSON lines. */

void progress_configure(const struct options *options);

/* Sets how long the steps that have not begun will take. */
void progress_expect(double future_ms);

/* Begins a step, and takes its time out of the future. */
void progress_step(const char *text, double expected_ms);

/* Ends the current step, and clears the line for a result or a question. */
void progress_pause(void);
