// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "system/system.h"

/* Which of the files in the places may be archives or keys, and which are signs of a kernel. */

/*
 * Adds the archives that the boot entry in the file `entry` loads together. It changes `names`,
 * which stand between spaces. Returns whether it found any.
 */
bool boot_files_expect(struct system *system, const char *entry, char *names);

/* Adds all others, and sorts the list. */
void boot_files_find(struct system *system);
