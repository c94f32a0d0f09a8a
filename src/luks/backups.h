// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/snapshot.h"
#include "luks/steps.h"

/* Recognising header backups, and their names in a directory: UUID.header, UUID.2.header, ... */

bool backups_exists(const char *path);

/*
 * Whether the file holds this very header. With the `journal` of an interrupted write, the header
 * from before that write will do too.
 */
bool backups_is_of(const struct snapshot *snapshot, const char *path,
		   const struct journal *journal);

/* Fails if no backup can be made at `path`, and backups_is_of() takes no file there either. */
int backups_check(const struct snapshot *snapshot, const char *path, const struct journal *journal);

/* Fails for a directory that can take no backups. One that is missing can be made later. */
int backups_check_directory(const char *path);

/* The name of a volume's backup, counted from 1. Fails for a UUID that is no plain file name. */
int backups_name(const char *directory, const char *uuid, unsigned int index, struct line *out);

/* Whether a power cut would take the files of this directory, and spare the device. */
bool backups_are_volatile(const char *directory, const struct device *device);

#define BACKUPS_MAX 100
