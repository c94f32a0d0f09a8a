// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "cli/options.h"

/* Shows what is running and how long is left: as a line on a terminal, or as JSON lines. */
void progress_configure(const struct options *options);
