// SPDX-License-Identifier: GPL-2.0-or-later
#include "luks/key_file.h"

#include "base/secret.h"
#include "kdf/libcryptsetup.h"

#define GRUB_PASSPHRASE_BYTES_MAX 254
#define TEXT_LINE_BYTES_MAX 256
#define BYTE_ORDER_MARK 0xfeff
#define LONG_WORD_BYTES_MIN 40

int key_file_read(const char *path, uint64_t offset, uint64_t size, bool one_line,
		  struct secret *out)
{
	char *key = NULL;
	size_t length = 0;
	int r;

	if (path && access(path, R_OK) < 0)
		return fail(-EINVAL, "cannot read the key file %s: %s", path, strerror(errno));
	r = crypt_keyfile_device_read(NULL, path, &key, &length, offset, (size_t)size,
				      one_line ? CRYPT_KEYFILE_STOP_EOL : 0);
	if (r == -EPIPE && !path)
		return fail(-EINVAL, "no passphrase supplied: %s", libcryptsetup_error(r).text);
	if (r < 0)
		return fail(-EINVAL, "cannot read the key from %s: %s", path ?: "standard input",
			    libcryptsetup_error(r).text);
	r = secret_copy(out, key, length);
	crypt_safe_free(key);
	return r;
}

enum key_form key_form_of(const struct secret *key)
{
	bool is_ascii = key->length <= GRUB_PASSPHRASE_BYTES_MAX;

	for (size_t i = 0; i < key->length; i++) {
		unsigned char byte = (unsigned char)key->data[i];

		/* UTF-8 has no byte from 0xf5 up. */
		if (i == TEXT_LINE_BYTES_MAX || byte < ' ' || byte >= 0xf5)
			return KEY_NO_TEXT;
		is_ascii &= byte <= '~';
	}
	if (!is_ascii)
		return KEY_NON_ASCII;
	if (key->length >= LONG_WORD_BYTES_MIN && !memchr(key->data, ' ', key->length))
		return KEY_LONG_WORD;
	return KEY_PASSPHRASE;
}

bool key_is_one_line(const struct secret *key)
{
	for (size_t i = 0; i < key->length; i++)
		if ((unsigned char)key->data[i] < ' ' && key->data[i] != '\t')
			return false;
	return key->length <= TERMINAL_BYTES_MAX;
}

bool key_is_plain_text(const struct secret *key)
{
	if (!key_is_one_line(key))
		return false;
	for (size_t i = 0, length; i < key->length; i += length) {
		uint32_t character = 0;

		length = text_decode(key->data + i, &character);
		if (!length || character == '\t' || (character >= 0x7f && character < 0xa0) ||
		    character == BYTE_ORDER_MARK)
			return false;
	}
	return true;
}

size_t key_line_end_length(const struct secret *key)
{
	size_t length = key->length && key->data[key->length - 1] == '\n';

	return length + (key->length > length && key->data[key->length - length - 1] == '\r');
}
