// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/snapshot.h"

/* A device, its header as last read, and what keys have opened since the device was opened. */
struct volume {
	struct device device;
	struct snapshot snapshot;
	struct secret volume_key; /* from the first bound keyslot that opened */
	uint32_t opened;          /* a bit for each keyslot */
};

void volume_close(struct volume *volume);

static inline const struct header *volume_header(const struct volume *volume)
{
	return &volume->snapshot.header;
}

/* Runs the keyslot's KDF. Returns 1 if the key opens it, 0 if not, or a failure. */
int volume_unlock(struct volume *volume, const struct keyslot *keyslot, const struct secret *key,
		  double *out_ms);
