// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/volume.h"

/* Ways to the volume key other than a passphrase. Both set volume->volume_key. */

/* Fails with -EPERM unless the file starts with the volume's key. */
int credential_read_volume_key(struct volume *volume, const char *path);

#define CREDENTIAL_NEEDS_PIN 1

/*
 * Has libcryptsetup open a token's keyslot, with `pin` unless that is NULL. Returns 0 and the
 * keyslot's number, CREDENTIAL_NEEDS_PIN, or a failure.
 */
int credential_open_token(struct volume *volume, int token, const struct secret *pin,
			  int *out_keyslot);
