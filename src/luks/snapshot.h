// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/secret.h"
#include "luks/device.h"
#include "luks/header.h"

/*
 * A fresh context on a copy of a device's header in memory. Loading a header writes to it when
 * one copy is damaged, so everything but a real write works on a snapshot.
 */
struct snapshot {
	const struct device *device;
	int fd;
	struct crypt_device *context; /* NULL until taken */
	struct header header;
};

/* Replaces what `snapshot` held. Fails with -ENODEV if the device is not LUKS, or -EIO. */
int snapshot_take(const struct device *device, struct snapshot *snapshot);
void snapshot_free(struct snapshot *snapshot);

/* Copies more of the device than its metadata. */
int snapshot_fetch(const struct snapshot *snapshot, uint64_t offset, uint64_t length);

/* Reads a keyslot's material from the device and opens it. Returns 0, -EPERM or another failure. */
int snapshot_unlock(const struct snapshot *snapshot, const struct keyslot *keyslot,
		    const struct secret *passphrase, struct secret *out_key, double *out_ms);

/* The length of the key that a keyslot with the volume's default cipher derives. */
uint32_t snapshot_default_key_length(const struct snapshot *snapshot);

/* Whether the keyslot area has a gap for one more keyslot. */
bool snapshot_has_keyslot_space(const struct snapshot *snapshot);
