// SPDX-License-Identifier: GPL-2.0-or-later
#include "luks/token.h"

/* Tokens whose keys are random. Those that do not skip the queue are tried like a passphrase. */
static const struct {
	const char *type;
	bool skips_queue;
} random_key_tokens[] = {
	{ "clevis", false },           { "fido2", false },
	{ "systemd-fido2", true },     { "systemd-pkcs11", true },
	{ "systemd-recovery", false }, { "systemd-tpm2", true },
};

bool token_leaves_passphrase(const struct header *header, const struct keyslot *keyslot)
{
	for (size_t i = 0; i < ARRAY_SIZE(random_key_tokens); i++)
		if (header_token_type(header, keyslot->tokens, random_key_tokens[i].type))
			return false;
	return keyslot->bound;
}

bool token_skips_queue(const struct header *header, const struct keyslot *keyslot)
{
	for (size_t i = 0; i < ARRAY_SIZE(random_key_tokens); i++)
		if (random_key_tokens[i].skips_queue &&
		    header_token_type(header, keyslot->tokens, random_key_tokens[i].type))
			return true;
	return false;
}
