// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "commands/driver.h"

extern const struct write_command command_retune, command_add_key, command_change_key,
	command_remove_key, command_upgrade;
