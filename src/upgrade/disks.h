// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/snapshot.h"
#include "upgrade/state.h"

/* Finding the volumes and reading their headers. Nothing is written. */

/* Fails only without memory. A volume that cannot be upgraded gets its own failure. */
int disks_find(struct upgrade *upgrade);

struct disk_reader {
	struct device device;
	struct snapshot snapshot;
};

#define DISK_READER_CLOSED              \
	{                               \
		.device = DEVICE_CLOSED \
	}

/* Opens the header that the plan starts from, which may be in a backup. */
int disk_reader_open(const struct disk *disk, struct disk_reader *out);
void disk_reader_close(struct disk_reader *reader);
