// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/device_name.h"

#include <blkid.h>
#include <ctype.h>

#include "system/words.h"

static const struct {
	const char *tag, *directory;
} kinds[] = {
	[NAME_UUID] = { "UUID", "/dev/disk/by-uuid/" },
	[NAME_LABEL] = { "LABEL", "/dev/disk/by-label/" },
	[NAME_PARTUUID] = { "PARTUUID", "/dev/disk/by-partuuid/" },
	[NAME_PARTLABEL] = { "PARTLABEL", "/dev/disk/by-partlabel/" },
};

static struct line unquoted(const char *text)
{
	size_t length = strlen(text);

	if (length >= 2 && strchr("\"'", *text) && text[length - 1] == *text)
		return line_printf("%.*s", (int)length - 2, text + 1);
	return line_printf("%s", text);
}

struct device_name device_name_parse(const char *text)
{
	for (enum name_kind kind = NAME_UUID; kind < ARRAY_SIZE(kinds); kind++) {
		const char *value = words_value_of(text, kinds[kind].tag);

		if (value)
			return (struct device_name){ kind, unquoted(value) };
		if (text_starts_with(text, kinds[kind].directory))
			return (struct device_name){
				kind, words_unescape(text + strlen(kinds[kind].directory))
			};
	}
	return (struct device_name){ NAME_PATH, line_printf("%s", text) };
}

const char *device_name_tag(enum name_kind kind)
{
	return kinds[kind].tag;
}

struct line device_name_text(const struct device_name *name)
{
	return name->kind == NAME_PATH
		       ? name->value
		       : line_printf("%s=%s", kinds[name->kind].tag, name->value.text);
}

struct line device_name_link(const struct device_name *name)
{
	struct line encoded = { "" };

	blkid_encode_string(name->value.text, encoded.text, sizeof(encoded.text));
	return line_printf("%s%s", kinds[name->kind].directory, encoded.text);
}

bool device_name_equal(const struct device_name *a, const struct device_name *b)
{
	if (a->kind != b->kind)
		return false;
	return a->kind == NAME_UUID || a->kind == NAME_PARTUUID
		       ? uuid_equal(a->value.text, b->value.text)
		       : text_equal(a->value.text, b->value.text);
}

bool uuid_starts_with(const char *uuid, const char *start)
{
	if (!start[strspn(start, "-")])
		return false;
	for (;; uuid++, start++) {
		uuid += strspn(uuid, "-");
		start += strspn(start, "-");
		if (!*start || tolower((unsigned char)*uuid) != tolower((unsigned char)*start))
			return !*start;
	}
}
