// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/header.h"

/* What the tokens that are bound to a keyslot say about its key. */

/* Whether a token that is known to hold a random key refers to the keyslot. */
bool token_holds_key(const struct header *header, const struct keyslot *keyslot);

/* A bound keyslot that has neither such a token nor the mark of a random key. */
bool token_leaves_passphrase(const struct header *header, const struct keyslot *keyslot);

/* Whether a bound keyslot beside that one has no such token. */
bool token_leaves_other_keyslot(const struct header *header, int number);

/* Whether a token opens the keyslot directly, without a try at the keyslots before it. */
bool token_skips_queue(const struct header *header, const struct keyslot *keyslot);

/* Whether a token supplies the keyslot's key in an ordinary boot. */
bool token_opens_at_boot(const struct header *header, const struct keyslot *keyslot);

/* The type of a token of the keyslot that systemd-cryptenroll manages, or NULL. */
const char *token_of_systemd(const struct header *header, const struct keyslot *keyslot);
bool token_type_is_systemds(const char *type);

/* Whether clevis manages the keyslot, by a token or by luksmeta. */
bool token_is_of_clevis(const struct header *header, const struct keyslot *keyslot);
bool token_type_is_clevis(const char *type);

/* The program that manages the keyslot, as the type of its token or "clevis"; or NULL. */
const char *token_manager(const struct header *header, const struct keyslot *keyslot);

bool token_is_of_tpm(const struct header *header, const struct keyslot *keyslot);

bool token_says_homed(const struct header *header);
