// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "keys/table.h"
#include "luks/volume.h"

/* Fills a table in: which keyslots its keys open. */

/* Fails with -ENOMEM for a keyslot that cannot be opened here and now, and names the way out. */
int keys_check_memory(const struct timings *timings, const struct keyslot *keyslot);

/* Records why a keyslot is among the untried ones, and returns the code. */
int keys_explain_untried(const struct keys *keys, const struct keyslot *keyslot);

/* Returns 1 if the key opens the keyslot, 0 if not, or a failure. No trial is made twice. */
int keys_try(struct keys *keys, struct volume *volume, struct key *key,
	     const struct keyslot *keyslot);

/* These are for trials that nobody waits for. They skip what takes minutes, and fail only -EIO. */
int keys_try_on(struct keys *keys, struct volume *volume, struct key *key, uint32_t numbers);
int keys_try_boots(struct keys *keys, struct volume *volume, uint32_t numbers);
int keys_try_on_stronger(struct keys *keys, struct volume *volume, struct key *key,
			 const struct keyslot_cost *cost);

/* One of these keyslots that the key opens only without its final newline, or -1. */
int keys_try_without_line_end(const struct keys *keys, struct volume *volume, const struct key *key,
			      uint32_t numbers);

/* Tries the boot's keys in the order that Linux does, and those that are exposed on all. */
int keys_try_as_linux(struct keys *keys, struct volume *volume, const struct keyslot *const *order,
		      size_t count);

/* Without a trial, only key-slot= tells which keyslot a key file of the crypttab is for. */
void keys_trust_key_slot(struct keys *keys);
