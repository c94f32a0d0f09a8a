// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/key_file.h"
#include "timing/timings.h"

/* Which programs open a volume at boot, and the rules by which each does it. */

/* The one hash that grub-install always puts into a core image for LUKS2. */
#define GRUB_CORE_HASH "sha256"

struct key;

struct opener_rules {
	bool honours_prefer;
	bool uses_tokens;
	bool stops_without_memory; /* a keyslot that does not fit ends the search */
	bool stops_at_unbound;     /* and so does one that holds another key than the volume's */
};

struct opener {
	enum opener_kind kind;
	struct label name;
	const struct opener_rules *rules;
	const struct volume_boot *boot;
	bool has_argon2;
	bool never_asks;         /* for a passphrase */
	bool is_in_files;        /* for GRUB: they show that it opens the volume */
	bool follows_grub;       /* it opens the volume a second time */
	int only_keyslot;        /* or -1 */
	struct memory_room room; /* for the KDF */
	const struct layout
		*layout; /* of its prompt; NULL if the system's holds, or it does not ask */
};

/* What the user says opens a volume. */
struct opener_claim {
	enum {
		CLAIM_NONE,
		CLAIM_BY_OPTION,
		CLAIM_FOR_ALL, /* an option for all keys, which cannot clear a volume of GRUB */
		CLAIM_BY_ANSWER,
	} source;
	enum opener_kind kind;
};

/* What the system's files and the user together say about one volume. */
struct openers {
	const struct volume_boot *boot;
	struct opener grub, host;  /* each as it would meet the volume, whether it does or not */
	struct opener_claim claim; /* as far as it applies */
	enum grub_verdict verdict; /* whether GRUB opens the volume, with any key */
	bool by_grub;              /* and with the keys that the command is about */
	bool by_linux;             /* alone, or once more after GRUB */
};

/* `boot` has to outlive the result. The timings give the machine's limits on memory. */
struct openers openers_resolve(const struct volume_boot *boot, struct opener_claim claim,
			       const struct timings *timings);

static inline bool openers_are_in_doubt(const struct openers *openers)
{
	return openers->verdict == GRUB_UNKNOWN || openers->verdict == GRUB_SUSPECTED;
}

/* Whether the keys are taken not to be GRUB's, although the files do not rule that out. */
static inline bool openers_assume_no_grub(const struct openers *openers)
{
	return !openers->by_grub && openers->boot->grub != GRUB_DOES_NOT_OPEN;
}

/* GRUB with only what its files show, which is no Argon2 where they show nothing. */
struct opener openers_least_grub(const struct openers *openers);

/*
 * The opener that a key's cost is chosen for. A user who names GRUB means that for every key, and
 * some GRUB may boot with text that is not ASCII.
 */
static inline const struct opener *openers_for_key(const struct openers *openers,
						   enum key_form form)
{
	if (openers->by_grub &&
	    (openers->claim.source || form != KEY_NO_TEXT || openers->boot->grub_reads_keys))
		return &openers->grub;
	return &openers->host;
}

static inline const struct opener *openers_first(const struct openers *openers)
{
	return openers_for_key(openers, KEY_PASSPHRASE);
}

/* Why LUKS1 is not converted to LUKS2. */
enum obstacle {
	OBSTACLE_NONE,
	OBSTACLE_NO_GAIN,
	OBSTACLE_GRUB,
	OBSTACLE_MAYBE_GRUB,
	OBSTACLE_IN_USE,
	/* Only a plan finds these. */
	OBSTACLE_NO_BACKUP,
	OBSTACLE_OTHER,
};

/* `out_why` is a clause. */
enum obstacle openers_bar_conversion(const struct openers *openers, bool takes_pbkdf2, bool in_use,
				     struct line *out_why);

/* Makes the timings give this opener's times. */
void opener_aim(const struct opener *opener, struct timings *timings);

/* The keyslots that it tries a passphrase on, in that order. Returns their count. */
size_t opener_order_tried(const struct opener *opener, const struct header *header,
			  const struct keyslot *out[KEYSLOTS_MAX]);

/* A bit for each keyslot that it tries before the first of `numbers`, if it tries any of those. */
uint32_t opener_tries_before(const struct opener *opener, const struct header *header,
			     uint32_t numbers);

/* The keyslot that is no part of that order and ends the search before `keyslot`, or NULL. */
const struct keyslot *opener_stumbles_before(const struct opener *opener,
					     const struct header *header,
					     const struct keyslot *keyslot);

static inline bool opener_has_kdf(const struct opener *opener, const struct keyslot *keyslot)
{
	return keyslot->kdf.family == KDF_PBKDF2 || opener->has_argon2;
}

bool opener_has_hash(const struct opener *opener, const char *hash);

/* An initramfs cannot read a header from the system's files, unless it mounts them itself. */
static inline bool openers_may_copy_header(const struct openers *openers)
{
	const struct named_volume *volume = &openers->boot->volume;

	return volume->in_initramfs && *volume->header.text == '/' && !volume->header_elsewhere &&
	       !text_starts_with(volume->header.text, "/dev/");
}

/* Whether it has that version of LUKS. */
bool opener_has_format(const struct opener *opener, const struct header *header);

/* Its room for one keyslot of this header. */
struct memory_room opener_room_for(const struct opener *opener, const struct header *header);

/* The program that is taken to have the keyslot's key by its number, without a token; or NULL. */
const char *opener_keyslot_manager(const struct volume_boot *boot, const struct header *header,
				   const struct keyslot *keyslot);

/* The keyslot's or its digest's hash that the opener lacks, or NULL. */
const char *opener_missing_hash(const struct opener *opener, const struct keyslot *keyslot);

/* Whether it has the KDF and the hashes. */
bool opener_supports(const struct opener *opener, const struct keyslot *keyslot);

/* Whether PBKDF2 is all that this opener can be relied on for. */
bool opener_needs_pbkdf2(const struct opener *opener);

/* Whether GRUB's next core image may lack the hash of a keyslot that replaces `old`, or none. */
bool opener_may_lose_hash(const struct opener *grub, const struct keyslot *keyslot,
			  const struct keyslot *old);

/* Every opener passes such a keyslot over, unless it is told its number. */
static inline bool opener_ignores(const struct keyslot *keyslot)
{
	return keyslot->priority == PRIORITY_IGNORE;
}

/* Whether it tries the keyslot through its token, and so behind no other. */
bool opener_goes_straight_to(const struct opener *opener, const struct header *header,
			     const struct keyslot *keyslot);

/* Whether a person is likely to give it this key at boot. That may be NULL for an unknown one. */
bool opener_may_be_given(const struct opener *opener, const struct key *key);

/* Whether the layout of its prompt has all of a given key's characters, or may have them. */
bool opener_layout_gives(const struct opener *opener, const struct key *key);

bool opener_prompt_takes(const struct opener *opener, const struct key *key);
