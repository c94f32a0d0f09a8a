// SPDX-License-Identifier: GPL-2.0-or-later
#include "luks/volume.h"

void volume_close(struct volume *volume)
{
	snapshot_free(&volume->snapshot);
	secret_free(&volume->volume_key);
	device_close(&volume->device);
	*volume = (struct volume){ .device = DEVICE_CLOSED };
}

int volume_unlock(struct volume *volume, const struct keyslot *keyslot, const struct secret *key,
		  double *out_ms)
{
	CLEANUP(secret_free) struct secret volume_key = { 0 };
	int r = snapshot_unlock(&volume->snapshot, keyslot, key, &volume_key, out_ms);

	if (r == -EPERM)
		return 0;
	if (r < 0)
		return r;
	volume->opened |= 1U << keyslot->number;
	if (keyslot->bound && !volume->volume_key.data) {
		volume->volume_key = volume_key;
		volume_key = (struct secret){ 0 };
	}
	return 1;
}
