// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "plan/plan.h"

/* For an upgrade: finds the key of each keyslot. */

/* Reads the key files, so that a bad one is refused before anything else. */
int keys_read_files(struct plan *plan);

/* Tries the crypttab's keys, then the files, then passphrases. */
int keys_match(struct plan *plan);

/* Fails if no given key opens anything, or if one may be for a keyslot that was not tried. */
int keys_check_given(const struct plan *plan);

/* A copy of such a key. The crypttab's is read again, since there may be a thousand. */
int keys_get(const struct disk *disk, const struct key *key, struct secret *out);

/* Tries the boot's keys on all keyslots of an open volume. It fails only if the device does. */
int keys_find_boots(struct disk *disk);
