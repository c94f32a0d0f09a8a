// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/header.h"

#define PLAN_TOKEN_TYPE "kdfcal-plan"
#define PLAN_VERSION 1

/* One of the keyslots that a write deals with. */
struct plan_keyslot {
	int number;
	struct label salt; /* "" until the keyslot is known to exist */
	struct keyslot_cost kdf;
	enum priority priority;
};

/* What a write will do and has done, kept in a LUKS2 token so that any later run can finish it. */
struct plan {
	int token; /* -1 while there is none */
	bool is_retune;
	struct line request; /* the options that led to it, to recognise a second run */
	struct plan_keyslot old, spare, new; /* only `new` for an added key */
	struct label cipher;                 /* of the keyslots; "" for the volume's default */
	uint32_t cipher_key_length;
	struct label bound_token_types[TOKENS_MAX]; /* of the old keyslot; "" where not bound */
};

/* Sets `token` to -1 if the header has no plan. Fails for one that this version cannot follow. */
int plan_read(const struct header *header, struct plan *out);

json_object *plan_to_json(const struct plan *plan);

/* Whether the header holds exactly this plan. */
bool plan_is_stored(const struct plan *plan, const struct header *header);

/* Starts the plan for giving `old` a new cost and priority. */
struct plan plan_for_retune(const struct header *header, const struct keyslot *old);

/*
 * The library draws a keyslot's salt as it writes it, so a crash can come before the salt is in
 * the plan. Returns a keyslot that may be such a one: it has the planned number and cost, and no
 * token. Only the passphrase can tell.
 */
const struct keyslot *plan_unrecorded(const struct plan *plan, const struct plan_keyslot *planned,
				      const struct header *header);

#define PLAN_KEYSLOTS_MAX 3

/* The keyslots that are the plan's or may be, likeliest to open first. Returns their count. */
size_t plan_keyslots(const struct plan *plan, const struct header *header,
		     const struct keyslot *out[PLAN_KEYSLOTS_MAX]);
bool plan_has_keyslots(const struct plan *plan, const struct header *header);
