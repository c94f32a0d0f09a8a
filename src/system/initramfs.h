// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "system/system.h"

/* Adds the programs, volumes and keys of the system's images to it, and notes those that are stale.
 */
void initramfs_read_all(struct system *system);
