// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "audit/audit.h"
#include "base/secret.h"

/* What an audit reads from the device itself. */

/*
 * Reads the header at device->boot->location, and puts what the system says about it into
 * device->boot. With `tries_key_file`, it finds the keyslot that the crypttab's key file opens,
 * among those of at most `room_kib`. The caller frees `out`.
 */
int reading_take(const struct system *system, bool tries_key_file, uint64_t room_kib,
		 struct audited_device *device, struct header *out);

/* Whether a key can be tried on the keyslot unasked: it fits, and takes no more than minutes. */
bool reading_can_try(const struct keyslot *keyslot, uint64_t room_kib);

/* What the crypttab's key tells before it is tried. */
struct key_file_trial reading_describe_key(const struct volume_boot *boot,
					   const struct secret *key);
