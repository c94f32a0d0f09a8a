// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/commands.h"

#include <limits.h>

static const struct command commands[] = {
	{ "", CALIBRATE, "", 0, 0, "Find the t_cost for each memory size and target",
	  command_calibrate },
};

const struct command *command_at(size_t index)
{
	return index < ARRAY_SIZE(commands) ? &commands[index] : NULL;
}
