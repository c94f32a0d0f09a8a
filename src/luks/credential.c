// SPDX-License-Identifier: GPL-2.0-or-later
#include "luks/credential.h"

#include "config.h"
#include "kdf/libcryptsetup.h"
#include "luks/key_file.h"
#include "luks/token.h"

int credential_read_volume_key(struct volume *volume, const char *path)
{
	struct crypt_device *context = volume->snapshot.context;
	/* LUKS2 knows the length only from a keyslot, so without one the whole file is the key. */
	size_t length = (size_t)MAX(crypt_get_volume_key_size(context), 0);
	struct secret *key = &volume->volume_key;
	int r = failure_blame("--volume-key-file", key_file_read(path, 0, 0, false, key));

	if (r < 0)
		return r;
	if (key->length < length)
		return fail(-EPERM, "%s has %zu bytes, and the volume key of %s has %zu", path,
			    key->length, volume->device.path, length);
	if (length)
		key->length = length;
	if (!key->length || crypt_volume_key_verify(context, key->data, key->length) < 0)
		return fail(-EPERM, "%s does not hold the volume key of %s, as raw bytes", path,
			    volume->device.path);
	return 0;
}

#if HAVE_KEYSLOT_CONTEXTS
static void way_free(struct crypt_keyslot_context **way)
{
	crypt_keyslot_context_free(*way);
}

static int ask_library(struct volume *volume, int token, const struct secret *pin)
{
	CLEANUP(way_free) struct crypt_keyslot_context *way = NULL;
	struct crypt_device *context = volume->snapshot.context;
	struct secret *key = &volume->volume_key;
	int r;

	libcryptsetup_forget_errors();
	r = crypt_keyslot_context_init_by_token(context, token, NULL, pin->data, pin->length, NULL,
						&way);
	if (r < 0)
		return r;
	return crypt_volume_key_get_by_keyslot_context(context, CRYPT_ANY_SLOT, key->data,
						       &key->length, way);
}
#else
static int ask_library(struct volume *volume, int token, const struct secret *pin)
{
	(void)volume, (void)token, (void)pin;
	return -ENOSYS;
}
#endif

static int explain(const struct volume *volume, int token, int code)
{
	const struct token *stored = &volume_header(volume)->tokens[token];
	struct line subject = line_printf("token %d (%s)", token, stored->type.text), cause;

	if (code == -ENOSYS)
		return fail(-ENODEV, "--token-id needs a build with libcryptsetup 2.6 or later");
	if (token_type_is_clevis(stored->type.text))
		return fail(-ENODEV,
			    "libcryptsetup cannot open %s. Let clevis supply the key: clevis luks "
			    "pass -d DEVICE -s %d | kdfcal add-key DEVICE --key-file - "
			    "--new-keyfile FILE",
			    subject.text, __builtin_ctz(stored->keyslots));
	if (crypt_token_status(volume->snapshot.context, token, NULL) ==
	    CRYPT_TOKEN_EXTERNAL_UNKNOWN)
		return fail(-ENODEV, "libcryptsetup has no plugin for %s", subject.text);
	if (code == -ENOMEM)
		return fail(code, "there is not enough memory for the keyslot of %s", subject.text);
	cause = libcryptsetup_error(code);
	if (code == -EAGAIN || code == -ENOENT)
		cause = line_printf("its key or its hardware is not there");
	if (code == -EPERM)
		cause = line_printf("its key or the PIN is wrong");
	return fail(-EPERM, "%s did not open the volume: %s", subject.text, cause.text);
}

int credential_open_token(struct volume *volume, int token, const struct secret *pin,
			  int *out_keyslot)
{
	const struct header *header = volume_header(volume);
	const struct snapshot *snapshot = &volume->snapshot;
	bool has_keyslot = false;
	int r = 0;

	if (header->version == 1 || !*header->tokens[token].type.text)
		return fail(-ENODEV, "%s has no token %d", volume->device.path, token);
	for (const struct keyslot *keyslot = header->keyslots;
	     r == 0 && keyslot < header->keyslots + header->keyslot_count; keyslot++) {
		if (!keyslot->bound || !(keyslot->tokens & 1U << token))
			continue;
		has_keyslot = true;
		r = snapshot_fetch(snapshot, keyslot->area_offset, keyslot->area_length);
	}
	if (r == 0 && !has_keyslot)
		return fail(-ENODEV, "token %d belongs to no keyslot of the volume", token);
	if (r == 0)
		r = secret_allocate(&volume->volume_key,
				    (size_t)crypt_get_volume_key_size(snapshot->context));
	if (r < 0)
		return r;
	r = *out_keyslot = ask_library(volume, token, pin ?: &(struct secret){ 0 });
	if (r == -ENOANO && !pin)
		return CREDENTIAL_NEEDS_PIN;
	if (r == -ENOANO)
		return fail(-EPERM, "token %d does not take that PIN", token);
	if (r < 0)
		return explain(volume, token, r);
	return 0;
}
