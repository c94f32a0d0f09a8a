// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "enroll/rehearsal.h"

/* Every reason for which a write is refused, other than that it cannot be done. */

/* What the user has said, by an option or by an answer. */
struct consent {
	bool weak;     /* a weak or a weaker keyslot is meant */
	bool unlocker; /* what opens the volume has been named */
	bool kdf; /* the KDF has been named, which answers for GRUB where no file speaks of it */
	bool priority; /* the priority has been named */
	bool keyslot;  /* the keyslot has been named, as one with the priority 'ignore' must be */
	bool longer_wait; /* the keyslot need not be tried first */
	bool attended;    /* somebody will see the change, and can be asked */
};

/* An answer that can lift a refusal. */
enum question {
	QUESTION_NONE,
	QUESTION_GRUB,
	QUESTION_FIRST,
};

/* Refuses a volume whose keyslots are not ours to change. */
int policy_check_volume(const struct header *header, const struct volume_boot *boot);

/* Refuses a new passphrase of a length that the system would not take. */
int policy_check_new_key(const struct volume_boot *boot, size_t length);

/* Refuses a keyslot that another tool manages. `keyslot` may be NULL. */
int policy_check_owner(const struct header *header, const struct keyslot *keyslot);

/* Judges a rehearsal, which need not have times. */
int policy_check(const struct rehearsal *rehearsal, const struct consent *consent,
		 enum question *out_question);

/* The part of that which concerns GRUB. */
int policy_check_grub(const struct rehearsal *rehearsal, const struct consent *consent,
		      enum question *out_question);

/* Judges the wait, once the keyslots that are tried first have been timed. */
int policy_check_wait(const struct rehearsal *rehearsal, const struct consent *consent,
		      enum question *out_question);
