// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "upgrade/state.h"

/* Reads the key files, so that a bad one is refused before anything else. */
int keys_read_files(struct upgrade *upgrade);

/* Finds the key of each keyslot: the crypttab's, then the files, then passphrases. */
int keys_match(struct upgrade *upgrade);

/* A copy of the keyslot's key. The crypttab's is read again, since there may be a thousand. */
int keys_get(const struct upgrade *upgrade, const struct disk *disk, const struct slot *slot,
	     struct secret *out);

/* The file that holds it, or NULL. */
const char *keys_path(const struct upgrade *upgrade, const struct disk *disk,
		      const struct slot *slot);
