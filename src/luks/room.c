// SPDX-License-Identifier: GPL-2.0-or-later
#include "luks/room.h"

#include "kdf/libcryptsetup.h"
#include "luks/edit.h"

/* The length of a salt as the metadata spells it, and some to spare. */
#define SALT_TEXT_LENGTH 48

static int refuse(const struct device *device, const struct journal *journal, const char *cause)
{
	struct line what = line_printf("a %s keyslot", journal->is_retune ? "spare" : "new");

	if (journal->keeps_number)
		what = line_printf("the two more keyslots that a write takes under key-slot=%d",
				   journal->old.number);
	return fail(-ENODEV,
		    "%s has no room for %s: %s. Remove what is unused with 'kdfcal remove-key' or "
		    "'cryptsetup token remove'. A keyslot whose key you do not know may be the "
		    "boot's own.",
		    device->path, what.text, cause);
}

static bool has_tokens_for(const struct journal *journal, const struct header *header)
{
	int needed = (journal->token < 0) + (journal->marks_random && !header->stale_marks);

	for (int i = 0; i < TOKENS_MAX; i++)
		needed -= !*header->tokens[i].type.text;
	return needed <= 0;
}

static int try_on_copy(const struct snapshot *copy, const struct journal *journal, int count)
{
	struct journal longest = *journal;
	size_t key_length = (size_t)crypt_get_volume_key_size(copy->context);
	int r;

	longest.spare.salt = longest.new.salt = label_printf("%*s", SALT_TEXT_LENGTH, "");
	if (journal->keeps_number) {
		longest.has_interim = true;
		longest.interim = longest.new;
	}
	r = edit_set_journal_token(copy->context, &longest);
	if (r < 0 && r != -ENOSPC)
		return fail(-ENODEV, "libcryptsetup cannot add a token to %s: %s",
			    copy->device->path, libcryptsetup_error(r).text);
	if (!key_length)
		key_length = snapshot_default_key_length(copy);
	/* An unbound keyslot needs no secret, and its digest stands in for the bindings to come. */
	for (int i = 0; r >= 0 && i < count; i++) {
		if (!snapshot_has_keyslot_space(copy))
			return refuse(copy->device, journal, "the keyslot area is full");
		r = crypt_keyslot_add_by_key(copy->context, CRYPT_ANY_SLOT, NULL, key_length,
					     "passphrase", strlen("passphrase"),
					     CRYPT_VOLUME_KEY_NO_SEGMENT);
	}
	if (r == -ENOSPC)
		return refuse(copy->device, journal, "the metadata area is full");
	if (r < 0)
		return fail(
			r == -ENOMEM ? r : -ENODEV,
			"libcryptsetup cannot write a keyslot of %s with the cipher %s on this "
			"machine: %s",
			copy->device->path,
			crypt_keyslot_get_encryption(copy->context, CRYPT_ANY_SLOT, &key_length),
			libcryptsetup_error(r).text);
	return 0;
}

int room_check(const struct device *device, const struct journal *journal, int count)
{
	static const struct kdf_cost least = { .t_cost = 1000, .threads = 1 };
	CLEANUP(snapshot_free) struct snapshot copy = { 0 };
	int r = snapshot_take(device, &copy);

	if (r < 0)
		return r;
	if (copy.header.version == 1 && !copy.header.has_room_for_journal)
		return fail(-ENODEV,
			    "the keyslots of %s are not aligned, which leaves no room for a "
			    "journal. Only 'cryptsetup reencrypt' or a new volume changes that.",
			    device->path);
	if (copy.header.version == 1)
		return 0;
	if (!has_tokens_for(journal, &copy.header))
		return refuse(device, journal, "all tokens are in use");
	r = edit_use_cipher(copy.context, journal);
	if (r == 0)
		r = libcryptsetup_force_cost(copy.context, CRYPT_KDF_PBKDF2,
					     journal->new.kdf.hash.text, &least);
	if (r < 0)
		return r;
	return try_on_copy(&copy, journal, count);
}
