// SPDX-License-Identifier: GPL-2.0-or-later
/* One volume loses the keyslot that is named. The key of another allows that. */
#include "commands/writes.h"
#include "plan/typing.h"
#include "plan/unlock.h"
#include "plan/ways.h"

static int authorise(struct disk *disk, const struct keyslot *named)
{
	struct key *key = NULL;
	int r = unlock_try_boots_keys(disk, UINT32_MAX);

	if (r == 0 && named)
		r = ways_check_keyslot(disk, named, NULL);
	if (r == 0)
		r = unlock_ask_for(disk, PASSPHRASE_ONLY, &key);
	if (r == 0)
		r = unlock_authorise_removal(disk, key);
	if (r != 0 || !named)
		return r;
	return typing_try_spellings(disk, key);
}

static int find_change(struct plan *plan)
{
	struct disk *disk = plan->disks;
	const struct header *header = &disk->found;
	int number = disk->consent.keyslot, r;
	const struct keyslot *named = header_keyslot(header, number);

	if (number >= header_number_count(header))
		return fail(-ENODEV, "LUKS1 has only the keyslots 0 to %d", LUKS1_KEYSLOTS - 1);
	if (!named && header_is_taken(header, number))
		return fail(-ENODEV, "keyslot %d is of a kind that holds no key", number);
	/* A crash can leave the keyslot in the header's second copy, or leave its mark. */
	if (!named && !header->damaged_copy && !header->stale_marks)
		return 0;
	r = authorise(disk, named);
	if (r == 0 && !disk_add_change(disk, OPERATION_REMOVE_KEY, NULL, NO_KEYSLOTS))
		return -ENOMEM;
	return r;
}

const struct write_command command_remove_key = {
	.find_changes = find_change,
	.report = &removal_report,
};
