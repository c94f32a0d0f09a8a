// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "audit/goal.h"
#include "audit/openers.h"
#include "keys/given.h"

/* What a writing command is given. Only cli/ makes these. */

/* What the user has said, by an option or by an answer. */
struct consent {
	struct opener_claim opener;
	bool weak;         /* a weak or a weaker keyslot is meant */
	bool unknown_boot; /* a key may end although it is not known that the boot can do without */
	bool has_priority; /* the next field */
	enum priority priority;
	int keyslot;      /* that was named, or -1 */
	bool longer_wait; /* the keyslot need not be tried first */
	bool attended;    /* somebody will see the plan, and can be asked */
};

/* What a person can be asked in place of a refusal. */
struct question {
	enum {
		QUESTION_NONE,
		QUESTION_GRUB,   /* does it open the volume? */
		QUESTION_FIRST,  /* is the keyslot to be tried first? */
		QUESTION_OTHERS, /* are the other volumes to get the new key too? */
		QUESTION_KEEP, /* is the new passphrase meant, although the boot has other keys? */
	} kind;
	struct line preface, text; /* the first may be "" */
};

enum passphrase_kind {
	PASSPHRASE_ONLY,
	PASSPHRASE_EXISTING, /* a new one follows */
	PASSPHRASE_NEW,
	PASSPHRASE_PIN, /* of a token */
};

/* How to reach the user. */
struct dialog {
	int (*passphrase)(const void *context, enum passphrase_kind kind, struct given_key *out);
	const void *context;
	/* For an upgrade: false once there are no more. NULL if there are none. */
	bool (*next_passphrase)(const char *prompt, struct given_key *out);
	void (*end_passphrases)(void);
	/* Returns 1 for yes, 0 for no, or a failure, and adds the answer to `consent`. */
	int (*ask)(const struct question *question, struct consent *consent);
	/* Fails unless the answer is yes. */
	int (*confirm)(const char *question);
};

struct write_spec {
	struct {
		char *const *names; /* none for all of the system's volumes */
		size_t count;
	} operands;
	const char *header; /* the detached one of a single operand, or NULL */
	struct goal goal;
	struct timing_spec timing;
	struct consent consent;
	struct dialog dialog;
	const struct format *format;
	bool dry_run;
	struct line request; /* these wishes in a few words, by which a second run is recognised */
	const char *backup_file, *backup_directory; /* or NULL */

	/* add-key and change-key. */
	int new_keyslot, token;      /* or -1 */
	const char *volume_key_path; /* it or the token authorises in place of a passphrase */
	bool new_key_is_typed;
	bool is_for_one_volume; /* an option or the format fits no more */

	/* upgrade. */
	struct texts key_files;
	uint64_t key_offset, key_size; /* in each of those */
};
