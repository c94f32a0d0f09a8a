// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "cli/commands.h"

void help_print(const struct command *command);
