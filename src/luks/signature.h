// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/device.h"

/* What libblkid recognises on a device. Both fail with -EIO. */

/* Returns 1 if the device is a LUKS volume, and not merely a RAID member that holds one. */
int signature_is_luks(const struct device *device);

/* Sets `out` to a file system or another format beside LUKS, or to "" if there is none. */
int signature_find_foreign(const struct device *device, struct label *out);

/* What the partition table calls a block device. Both are "" if it is no partition. */
struct partition_names {
	struct label uuid;
	struct line label;
};

struct partition_names signature_partition_names(const char *path);
