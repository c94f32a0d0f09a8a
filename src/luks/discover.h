// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/text.h"

struct found_devices {
	struct line *paths;
	size_t count;
};

/*
 * Finds the block devices that are LUKS volumes. It goes on past those that it cannot read, and
 * then fails and names them. `root` holds proc and dev, and is "" outside tests.
 */
int discover_luks_devices(const char *root, struct found_devices *out);
void found_devices_free(struct found_devices *found);
