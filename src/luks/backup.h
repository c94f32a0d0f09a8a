// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/snapshot.h"

/*
 * Fails if a backup cannot be made at `path`. An existing file is never replaced, but what an
 * interrupted run leaves will do: this very header or, when `resuming`, one of this volume.
 */
int backup_check(const struct snapshot *snapshot, const char *path, bool resuming);

/* Writes a private, synced backup, unless `path` exists. It appears whole or not at all. */
int backup_write(const struct snapshot *snapshot, const char *path);
