// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/snapshot.h"

/*
 * Fails if a backup cannot be made at `path`. An existing file is never replaced, but one that
 * holds this very header will do: it is what an interrupted run leaves.
 */
int backup_check(const struct snapshot *snapshot, const char *path);

/* Writes a private, synced backup, unless `path` exists. It appears whole or not at all. */
int backup_write(const struct snapshot *snapshot, const char *path);
