// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/secret.h"
#include "base/text.h"

/* A key of the user's, which the tables of all volumes share. */
struct given_key {
	struct secret secret;
	const char *path; /* or NULL */
	bool was_typed;
};

/* The key's file, as a sentence names it; or NULL. */
static inline const char *given_key_name(const struct given_key *key)
{
	return key->path && text_equal(key->path, "-") ? "the key on standard input" : key->path;
}
