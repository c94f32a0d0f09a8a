// SPDX-License-Identifier: GPL-2.0-or-later
#include "luks/token.h"

#define CLEVIS "clevis"
#define SYSTEMD "systemd-"

/* Tokens whose keys are random, by the start of their type. */
static const struct token_kind {
	const char *type;
	bool skips_queue; /* the others are tried like a passphrase */
	bool at_boot;     /* an ordinary boot uses it, unlike a recovery key */
} random_key_tokens[] = {
	{ CLEVIS, false, true },
	{ "fido2", false, false },
	{ "systemd-fido2", true, true },
	{ "systemd-pkcs11", true, true },
	{ "systemd-recovery", false, false },
	{ "systemd-tpm2", true, true },
	/* It is not known how these reach their keyslots, so no wait is held against them. */
	{ "grub-tpm2", false, false },
	{ "sideroKMS", false, false },
	{ "talos-tpm2", false, false },
	{ "ubuntu-fde", false, false },
};

static struct token_kind kinds_of(const struct header *header, const struct keyslot *keyslot)
{
	struct token_kind all = { 0 };

	FOR_EACH (kind, random_key_tokens, ARRAY_SIZE(random_key_tokens))
		if (header_token_type(header, keyslot->tokens, kind->type))
			all = (struct token_kind){ kind->type, all.skips_queue || kind->skips_queue,
						   all.at_boot || kind->at_boot };
	return all;
}

bool token_holds_key(const struct header *header, const struct keyslot *keyslot)
{
	return kinds_of(header, keyslot).type;
}

bool token_leaves_passphrase(const struct header *header, const struct keyslot *keyslot)
{
	return keyslot->bound && !keyslot->is_marked_random && !token_holds_key(header, keyslot);
}

bool token_skips_queue(const struct header *header, const struct keyslot *keyslot)
{
	return kinds_of(header, keyslot).skips_queue;
}

bool token_opens_at_boot(const struct header *header, const struct keyslot *keyslot)
{
	return kinds_of(header, keyslot).at_boot;
}

const char *token_of_systemd(const struct header *header, const struct keyslot *keyslot)
{
	return header_token_type(header, keyslot->tokens, SYSTEMD);
}

bool token_type_is_systemds(const char *type)
{
	return text_starts_with(type, SYSTEMD);
}

bool token_type_is_clevis(const char *type)
{
	return text_starts_with(type, CLEVIS);
}

static bool is_in_luksmeta(const struct header *header, const struct keyslot *keyslot)
{
	return header->luksmeta_keyslots & 1U << keyslot->number;
}

bool token_is_of_clevis(const struct header *header, const struct keyslot *keyslot)
{
	return header_token_type(header, keyslot->tokens, CLEVIS) ||
	       is_in_luksmeta(header, keyslot);
}

const char *token_manager(const struct header *header, const struct keyslot *keyslot)
{
	if (is_in_luksmeta(header, keyslot))
		return CLEVIS;
	return header_token_type(header, keyslot->tokens, "");
}

bool token_is_of_tpm(const struct header *header, const struct keyslot *keyslot)
{
	return header_token_type(header, keyslot->tokens, SYSTEMD "tpm2");
}

bool token_says_homed(const struct header *header)
{
	return header_token_type(header, UINT32_MAX, SYSTEMD "homed");
}

bool token_leaves_other_keyslot(const struct header *header, int number)
{
	FOR_EACH_KEYSLOT (keyslot, header)
		if (keyslot->number != number && keyslot->bound &&
		    !token_holds_key(header, keyslot))
			return true;
	return false;
}
