// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/commands.h"

#include <limits.h>

#include "config.h"

#if HAVE_LAB
#define IN_LAB(function) (function)
#else
#define IN_LAB(function) NULL
#endif

static const struct command commands[] = {
	{ "", CALIBRATE, "", 0, 0, "Find the t_cost for each memory size and target",
	  command_calibrate },
	{ "upgrade", UPGRADE, "[DEVICE...]", 0, SYSTEM_VOLUMES_MAX,
	  "Give all keyslots a strong cost, in one plan", command_upgrade },
	{ "add-key", ADD_KEY, "DEVICE", 1, 1, "Calibrate, then add a keyslot", command_add_key },
	{ "retune", RETUNE, "DEVICE", 1, 1, "Calibrate, then give an existing keyslot the new cost",
	  command_retune },
	{ "change-key", CHANGE_KEY, "DEVICE", 1, 1,
	  "Change a passphrase, and keep its keyslot's cost", command_change_key },
	{ "audit", AUDIT, "DEVICE...", 0, INT_MAX,
	  "Show each keyslot's unlock time, memory and weaknesses", command_audit },
	{ "sweep", SWEEP, "", 0, 0, "Measure time and memory over ranges of parameters",
	  IN_LAB(command_sweep) },
	{ "compare", COMPARE, "FILE...", 1, TEXTS_MAX, "Set saved results side by side",
	  IN_LAB(command_compare) },
	{ "list", LIST, "", 0, 0, "Show the KDFs of this build", command_list },
	{ "selftest", SELFTEST, "", 0, 0, "Check the KDFs against known answers and each other",
	  IN_LAB(command_selftest) },
	{ "stream", STREAM, "", 0, 0, "Write the hashes of counters, for a randomness suite",
	  IN_LAB(command_stream) },
};

const struct command *command_at(size_t index)
{
	return index < ARRAY_SIZE(commands) ? &commands[index] : NULL;
}
