// SPDX-License-Identifier: GPL-2.0-or-later
/* One keyslot of one volume gets the cost that is asked for, and keeps its key. */
#include "commands/writes.h"
#include "plan/unlock.h"

static int find_change(struct plan *plan)
{
	struct disk *disk = plan->disks;
	struct key *key = NULL;
	int r = unlock_check(disk, OPERATION_RETUNE);

	if (r == 0)
		r = unlock_ask_for(disk, PASSPHRASE_ONLY, &key);
	/* Under GRUB the keyslot goes last, and the plan names the keys that undo that. */
	if (r == 0 && disk->openers.by_grub && disk->found.version == 2)
		r = unlock_try_boots_keys(disk, 0);
	if (r < 0)
		return r;
	return unlock_add_change(disk, OPERATION_RETUNE, key, NULL);
}

const struct write_command command_retune = {
	.find_changes = find_change,
	.report = &keyslot_report,
};
