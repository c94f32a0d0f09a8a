// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/textfile.h"

#include <fcntl.h>
#include <iconv.h>

#include "base/text.h"

static int copy_text(const char *bytes, size_t length, char **out_text)
{
	if (memchr(bytes, 0, length))
		return fail(-EINVAL, "it is not a text file");
	*out_text = strndup(bytes, length);
	return *out_text ? 0 : fail_no_memory();
}

/* Two bytes become three at most. */
static int decode_utf16(const char *bytes, size_t length, char **out_text)
{
	size_t room = length * 2, left = room;
	CLEANUP(free_pointer) char *text = malloc(room);
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	char *end = text;

	if ((intptr_t)converter == -1)
		return fail(-EINVAL, "it is UTF-16, which this system's iconv lacks");
	if (text)
		iconv(converter, (char **)&bytes, &length, &end, &left);
	iconv_close(converter);
	if (!text)
		return fail_no_memory();
	if (length)
		return fail(-EINVAL, "it is not valid UTF-16");
	return copy_text(text, room - left, out_text);
}

static bool is_utf16(const char *bytes, size_t length)
{
	return length >= 2 &&
	       (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0);
}

/* Text in any encoding has no controls. Over half of all random bytes are not even UTF-8. */
bool textfile_looks_like_text(const char *bytes, size_t length)
{
	size_t controls = 0, invalid = 0, step;

	for (size_t i = 0; i < length; i += MAX(step, 1)) {
		char next[5] = "";
		uint32_t character;

		memcpy(next, bytes + i, MIN(length - i, sizeof(next) - 1));
		step = text_decode(next, &character);
		controls += (uint8_t)*next < ' ' && (!*next || !strchr("\t\n\r", *next));
		invalid += *next && !step;
	}
	return is_utf16(bytes, length) || !controls || 3 * (controls + invalid) <= length;
}

int textfile_decode(const char *bytes, size_t length, char **out_text)
{
	size_t mark = length >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;

	if (is_utf16(bytes, length))
		return decode_utf16(bytes, length, out_text);
	return copy_text(bytes + mark, length - mark, out_text);
}

int textfile_read(const char *path, size_t limit_mib, char **out_text)
{
	CLEANUP(close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	CLEANUP(free_pointer) char *bytes = NULL;
	size_t limit = limit_mib << 20, length = 0;
	ssize_t count = 1;

	if (fd < 0)
		return fail(-EINVAL, "%s", strerror(errno));
	/* Only the pages that are read into take memory. */
	bytes = malloc(limit + 1);
	if (!bytes)
		return fail_no_memory();
	while (length <= limit && (count = read(fd, bytes + length, limit + 1 - length)) > 0)
		length += (size_t)count;
	if (count < 0)
		return fail(-EINVAL, "%s", strerror(errno));
	if (length > limit)
		return fail(-EINVAL, "it is larger than the limit of %zu MiB", limit_mib);
	return textfile_decode(bytes, length, out_text);
}
