// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/header.h"

#define JOURNAL_TOKEN_TYPE "kdfcal-plan"
/* Version 2 adds the operation change-key. The others are still written as version 1. */
#define JOURNAL_VERSION 2

/* One of the keyslots that a write deals with. */
struct journal_keyslot {
	int number;
	struct label salt; /* "" until the keyslot is known to exist */
	struct keyslot_cost kdf;
	enum priority priority;
};

/*
 * What a write will do and has done. It is kept in a LUKS2 token, so that a later run can see how
 * far it got. Anybody can write a token, so a journal that was read is never carried out as it is:
 * plan/resume.h says what is believed of it.
 */
struct journal {
	int token;         /* -1 while there is none */
	bool is_retune;    /* it replaces a keyslot */
	bool changes_key;  /* and the spare and the new one have another passphrase than the old */
	bool marks_random; /* never stored, so only the command line can ask for it */
	bool keeps_number; /* nor this: the old keyslot's number is never empty for a derivation */
	struct line request; /* the options that led to it, to recognise a second run */
	struct journal_keyslot old, spare, new; /* only `new` for an added key */
	bool has_interim;
	struct journal_keyslot interim; /* where libcryptsetup puts the new one before a swap */
	struct label cipher;            /* of the keyslots; "" for the volume's default */
	uint32_t cipher_key_length;
	struct label bound_token_types[TOKENS_MAX]; /* of the old keyslot; "" where not bound */
};

/* Sets `token` to -1 if the header has no journal. Fails for one that this version cannot read. */
int journal_read(const struct header *header, struct journal *out);

/* A bit for each token that holds a journal. These are never bound to a keyslot by kdfcal. */
uint32_t journal_tokens(const struct header *header);

/* The command that it is of. */
const char *journal_operation(const struct journal *journal);

/* For messages: "token 3", or the place in a LUKS1 header; and the command that clears it. */
struct label journal_place(const struct header *header, int token);
struct line journal_removal(const struct header *header, int token);

json_object *journal_to_json(const struct journal *journal);

/* Whether the header holds exactly this journal. */
bool journal_is_stored(const struct journal *journal, const struct header *header);

static inline struct journal_keyslot journal_keyslot_of(const struct keyslot *keyslot)
{
	return (struct journal_keyslot){ keyslot->number, keyslot->salt, keyslot->kdf,
					 keyslot->priority };
}
