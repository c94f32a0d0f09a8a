// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "cli/options.h"

/* Whatever it returns, `command` and `format` are set, so that a failure has the right shape. */
int options_parse(int argc, char **argv, struct options *out);
void options_free(struct options *options);
