// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "system/system.h"

/* The partitions from which a machine boots, and the files there. */

void places_begin(struct system *system);

/* The one that holds a path, or NULL. */
struct place *places_find(const struct system *system, const char *path);

/* Visits each regular file. */
void places_walk(struct system *system,
		 void (*visit)(struct system *system, const char *path, void *context),
		 void *context);

/*
 * Visits the regular files that a boot loader may mean by `name` in the file `origin`. That may
 * have a device in front, and the folders of a subvolume. Returns whether there is any.
 */
bool places_resolve(struct system *system, const char *origin, const char *name,
		    void (*visit)(struct system *system, const char *path, const void *context),
		    const void *context);

/* Whether the firmware may start that file. */
bool places_may_start(const char *path);

/* Reads GRUB's images, and its folders wherever they lie. */
void places_read_grub(const struct cmdline_reader *cmdline, struct system *system);

/* Finds what lies beneath each place. That needs the volumes, and GRUB's signs. */
void places_locate(struct system *system);

/* For one of the system's files. */
enum cover places_cover(struct system *system, const char *path);

/* Counts a file that could not be searched for keys. */
void places_note_unchecked(struct system *system, const char *path, const char *why);

/* Whether this process's file, by its real path, lies in the clear where the machine boots from. */
bool places_expose(const struct system *system, const char *path);
