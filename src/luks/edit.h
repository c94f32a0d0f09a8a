// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/journal.h"
#include "luks/snapshot.h"

/*
 * Single changes to a header. Each loads the real device, makes sure that it is still what
 * `snapshot` saw (-EBUSY otherwise), writes, syncs, and takes the snapshot again to see that the
 * change is there. Pointers into the old snapshot's header do not survive a call.
 */

/* Stores the journal in its token, or in a free one. */
int edit_store_journal(struct snapshot *snapshot, struct journal *journal);
int edit_remove_token(struct snapshot *snapshot, int token);

struct new_keyslot {
	const struct journal *journal;
	const struct journal_keyslot *entry;
	const struct secret *volume_key, *key;
	const struct secret
		*old_key; /* of the keyslot that has this number now, or NULL for none */
};

/* The key is derived before anything is written, and so before a keyslot in its place goes. */
int edit_write_keyslot(struct snapshot *snapshot, const struct new_keyslot *wanted);
int edit_destroy_keyslot(struct snapshot *snapshot, int number);
int edit_repair(struct snapshot *snapshot);
int edit_set_priority(struct snapshot *snapshot, int number, enum priority priority);
int edit_bind_token(struct snapshot *snapshot, int token, int number);
int edit_mark_random(struct snapshot *snapshot, int number);

/* Neither is atomic, and neither checks the key material: see luks/conversion.h. */
int edit_convert(struct snapshot *snapshot);
int edit_restore_luks1(const struct device *device, const char *backup_path);

/* The first half of every change: a context on the real device, if that is unchanged. */
int edit_begin(const struct snapshot *snapshot, struct crypt_device **out_context);

/* Parts of the changes above, for trying them on a copy. The first returns the library's code. */
int edit_set_journal_token(struct crypt_device *context, const struct journal *journal);
int edit_use_cipher(struct crypt_device *context, const struct journal *journal);
