// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/snapshot.h"

/* Recognising header backups, and their names in a directory: UUID.header, UUID.2.header, ... */

bool backups_exists(const char *path);

/* If the backup need not be `current`, any header of the same volume will do. */
bool backups_is_of(const struct snapshot *snapshot, const char *path, bool current);

/* The name of a volume's backup, counted from 1. Fails for a UUID that is no plain file name. */
int backups_name(const char *directory, const char *uuid, unsigned int index, struct line *out);

/*
 * Names the backup that holds this very header, or else the first that is free. When `resuming`,
 * the latest one of the same volume will do.
 */
int backups_choose(const char *directory, const struct snapshot *snapshot, bool resuming,
		   struct line *out);

/* Whether a power cut would take the files of this directory, and spare the device. */
bool backups_are_volatile(const char *directory, const struct device *device);

#define BACKUPS_MAX 100
