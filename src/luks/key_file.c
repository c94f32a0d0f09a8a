// SPDX-License-Identifier: GPL-2.0-or-later
#include "luks/key_file.h"

#include "kdf/libcryptsetup.h"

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

size_t key_line_end_length(const struct secret *key)
{
	size_t length = key->length && key->data[key->length - 1] == '\n';

	return length + (key->length > length && key->data[key->length - length - 1] == '\r');
}
