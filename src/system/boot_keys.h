// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "system/system.h"

/* Finds the keys that a boot has, and how well each is covered. */

/* Finds the files of the keys that lines name, and those that programs take unasked. */
void boot_keys_locate(struct system *system);

/*
 * Adds a key that was found by a search. `where` has its path, and says whether it is spelled or
 * lies in an image. `starts` says whether that image starts a boot.
 */
int boot_keys_add(struct system *system, const struct secret *bytes, const struct key_file *where,
		  const struct line *holder, bool starts);

/* Adds those that lie in the places outside of any image. */
void boot_keys_search(struct system *system);

/* Reads a key that was found, as a file or in an image. */
int boot_keys_read(const struct key_file *key, struct secret *out);
