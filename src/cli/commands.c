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
	{ "calibrate", CALIBRATE, "", 0, 0, "Find the time cost for each memory size and target",
	  run_calibrate, "--mem 1G --target 20s", " mem target kdf format " },
	{ "upgrade", UPGRADE, "[DEVICE...]", 0, SYSTEM_VOLUMES_MAX,
	  "Give all keyslots a strong cost, in one plan", run_upgrade,
	  "--total-target 8s --dry-run",
	  " target total-target policy key-file header-backup-dir dry-run " },
	{ "add-key", ADD_KEY, "DEVICE", 1, 1, "Calibrate, then add a keyslot", run_add_key,
	  "/dev/sda3 --mem 1G --target 5s", " mem target key-file new-keyfile dry-run " },
	{ "retune", RETUNE, "DEVICE", 1, 1, "Calibrate, then give a keyslot the new cost",
	  run_retune, "/dev/sda3 --mem 1G --target 5s",
	  " mem target key-file header-backup-file dry-run " },
	{ "change-key", CHANGE_KEY, "[DEVICE...]", 0, SYSTEM_VOLUMES_MAX,
	  "Change a passphrase, and keep its keyslot's cost", run_change_key, "/dev/sda3",
	  " key-file new-keyfile key-slot dry-run " },
	{ "remove-key", REMOVE_KEY, "DEVICE", 1, 1, "Remove a keyslot whose key may be forgotten",
	  run_remove_key, "/dev/sda3 --key-slot 1",
	  " key-slot key-file header-backup-file dry-run " },
	{ "audit", AUDIT, "DEVICE...", 0, INT_MAX,
	  "Show each keyslot's time, memory and weaknesses", run_audit, "--system",
	  " system all policy format " },
	{ "sweep", SWEEP, "", 0, 0, "Measure time and memory over ranges of parameters",
	  IN_LAB(run_sweep), "--mem 1M..1Gx4 --format csv", " kdf mem t-cost threads format " },
	{ "compare", COMPARE, "FILE...", 1, TEXTS_MAX, "Set saved results side by side",
	  IN_LAB(run_compare), "laptop.json board.json", "" },
	{ "list", LIST, "", 0, 0, "Show the KDFs of this build", run_list, "--format json", "" },
	{ "selftest", SELFTEST, "", 0, 0, "Check the KDFs against known answers and each other",
	  IN_LAB(run_selftest), "--kdf argon2id", "" },
	{ "stream", STREAM, "", 0, 0, "Write the hashes of counters, for a randomness suite",
	  IN_LAB(run_stream), "--kdf argon2id --count 1000 >hashes", "" },
};

const struct command *command_at(size_t index)
{
	return index < ARRAY_SIZE(commands) ? &commands[index] : NULL;
}
