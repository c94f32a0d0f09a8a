// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "audit/audit.h"
#include "luks/snapshot.h"

/* Tries keys on keyslots that nobody has asked for, such as the keys that the boot has. */

/* Fails with -ENOMEM for a keyslot that cannot be opened here and now, and names the way out. */
int trial_check_memory(const struct timings *timings, const struct keyslot *keyslot);

/* Also fails for a keyslot that may take minutes. */
int trial_check(const struct timings *timings, const struct keyslot *keyslot);

/* Returns 0, -EPERM, or why the key was not tried. */
int trial_try_key(const struct timings *timings, const struct snapshot *snapshot,
		  const struct keyslot *keyslot, const struct secret *key);

enum trial_extent {
	TRY_NOTHING,     /* only key-slot= tells which keyslot a key file is for */
	TRY_AS_THE_BOOT, /* until one opens; an exposed key is tried on all */
	TRY_ALL,
};

/* Finds the keyslots of the boot's keys. It fails only if the device does. */
int trial_find_boots_keys(const struct timings *timings, const struct snapshot *snapshot,
			  const struct openers *openers, enum trial_extent extent,
			  struct known_keys *out);

/* Those of `numbers` that one of the boot's keys opens. */
uint32_t trial_boot_opens(const struct timings *timings, const struct snapshot *snapshot,
			  const struct volume_boot *boot, uint32_t numbers);

/* The boot's key file that holds this key, or NULL. */
const struct key_file *trial_find_key_file(const struct volume_boot *boot,
					   const struct secret *key);
