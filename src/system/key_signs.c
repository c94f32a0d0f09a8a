// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/key_signs.h"

#include "luks/key_file.h"
#include "luks/random_key.h"

#define DER_LONG_SEQUENCE "\x30\x82"

struct line key_signs_stem(const char *path)
{
	const char *name = basename(path), *dot = strrchr(name, '.');

	return line_printf("%.*s", dot && text_equal(dot, ".key") ? (int)(dot - name) : 0, name);
}

bool key_signs_in_name(const char *path)
{
	return strstr(basename(path), "keyfile") || *key_signs_stem(path).text;
}

static bool starts_with(const struct secret *bytes, const char *start)
{
	return bytes->length >= strlen(start) && memcmp(bytes->data, start, strlen(start)) == 0;
}

static bool is_der(const struct secret *bytes)
{
	const uint8_t *data = (const uint8_t *)bytes->data;

	return bytes->length > 4 && starts_with(bytes, DER_LONG_SEQUENCE) &&
	       (size_t)(data[2] << 8 | data[3]) == bytes->length - 4;
}

/* Lines with spaces, which is also PEM, or a variable's assignment. */
static bool is_document(const struct secret *bytes)
{
	size_t length = bytes->length - key_line_end_length(bytes), name = 0;

	while (name < length && bytes->data[name] >= 'A' && bytes->data[name] <= '_')
		name++;
	if (random_key_is_binary(bytes))
		return false;
	return (name && name + 1 < length && bytes->data[name] == '=') ||
	       (memchr(bytes->data, '\n', length) && memchr(bytes->data, ' ', length));
}

bool key_signs_in_content(const struct secret *bytes)
{
	return bytes->length && !starts_with(bytes, "\177ELF") && !starts_with(bytes, "#!/") &&
	       !is_der(bytes) && !is_document(bytes);
}

bool key_signs_in_file(const struct named_volumes *volumes, const char *path,
		       const struct secret *bytes)
{
	return key_signs_in_name(path) && key_signs_in_content(bytes) &&
	       (strstr(basename(path), "keyfile") || strcasestr(path, "luks") ||
		strcasestr(path, "crypt") || !random_key_doubt(bytes) ||
		named_volumes_by_name(volumes, key_signs_stem(path).text));
}
