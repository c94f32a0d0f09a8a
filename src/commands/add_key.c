// SPDX-License-Identifier: GPL-2.0-or-later
#include "audit/trials.h"
#include "commands/one_keyslot.h"
#include "commands/writes.h"
#include "luks/credential.h"
#include "plan/unlock.h"

static int open_token(struct disk *disk)
{
	CLEANUP(secret_free) struct secret pin = { 0 };
	int r = 0;

	FOR_EACH_KEYSLOT (keyslot, &disk->found)
		if (r == 0 && keyslot->tokens & 1U << disk->spec->token)
			r = trial_check_memory(&disk->plan->timings, keyslot);
	if (r == 0)
		r = credential_open_token(&disk->volume, disk->spec->token, NULL,
					  &disk->authorising);
	if (r != CREDENTIAL_NEEDS_PIN)
		return r;
	r = unlock_read(disk->plan, PASSPHRASE_PIN, &pin);
	if (r < 0)
		return r;
	return credential_open_token(&disk->volume, disk->spec->token, &pin, &disk->authorising);
}

/* Gets the volume key. */
static int authorise(struct disk *disk)
{
	if (resume_pending(&disk->journal, &disk->found))
		return unlock_refuse_pending(disk);
	if (disk->spec->volume_key_path)
		return credential_read_volume_key(&disk->volume, disk->spec->volume_key_path);
	if (disk->spec->token >= 0)
		return open_token(disk);
	return unlock_authorise(disk);
}

int command_add_key(const struct write_spec *spec)
{
	CLEANUP(secret_free) struct secret new = { 0 };
	CLEANUP(plan_free) struct plan plan = { 0 };
	int r = one_keyslot_open(spec, OPERATION_ADD_KEY, &plan);

	if (r == 0)
		r = authorise(plan.disks);
	if (r == 0)
		r = unlock_read(&plan, PASSPHRASE_NEW, &new);
	if (r < 0)
		return r;
	volume_switch_passphrase(&plan.disks->volume, &new, NULL);
	return one_keyslot_finish(&plan);
}
