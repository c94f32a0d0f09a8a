// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/json.h"

/*
 * Appends the path of each block device that starts with a LUKS header to the JSON array `paths`.
 * Fails if a device could not be looked at. `root` holds proc and dev: "" outside tests.
 */
int discover_luks_devices(const char *root, json_object *paths);
