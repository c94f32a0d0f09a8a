// SPDX-License-Identifier: GPL-2.0-or-later
/* One volume gets a keyslot for a new key, at the cost that is asked for. */
#include "commands/writes.h"
#include "plan/typing.h"
#include "plan/unlock.h"

static int find_change(struct plan *plan)
{
	struct disk *disk = plan->disks;
	const struct given_key *given;
	struct key *new;
	int r = unlock_check(disk, OPERATION_ADD_KEY);

	if (r == 0)
		r = unlock_authorise(disk);
	if (r == 0)
		r = typing_ask_for_new(plan, &given);
	if (r != 0)
		return r;
	new = keys_add(&disk->keys, given, NULL);
	return new &&disk_add_change(disk, OPERATION_ADD_KEY, new, NO_KEYSLOTS) ? 0 : -ENOMEM;
}

const struct write_command command_add_key = {
	.find_changes = find_change,
	.report = &keyslot_report,
};
