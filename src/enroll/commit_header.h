// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/snapshot.h"

/*
 * The writes to a whole header, which an upgrade makes before it changes keyslots. Each checks its
 * own conditions again, on a device that is open for writing.
 */

/* Keeps an existing file that backup_check() accepts. */
int commit_backup(const struct snapshot *snapshot, const char *path, bool resuming);

/* Makes LUKS1 into LUKS2. If that fails halfway, it puts the backup back. */
int commit_conversion(struct snapshot *snapshot, const char *backup_path);

/* Puts back the backup of a conversion that did not finish, and of nothing else. */
int commit_restore(const struct device *device, const char *backup_path);
