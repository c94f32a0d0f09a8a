// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "system/system.h"

/* Which of the files in the places may be archives or keys, and which are signs of a kernel. */

/* Adds what a boot entry loads as an initramfs. Returns false if there is no such file. */
bool boot_files_expect(struct system *system, const char *entry, const char *name);

/* Adds all others, and sorts the list. */
void boot_files_find(struct system *system);
