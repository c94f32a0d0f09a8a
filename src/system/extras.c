// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/extras.h"

#include "base/array.h"
#include "base/secret.h"

static bool says_the_same(const struct named_volume *a, const struct named_volume *b)
{
	return a->device.kind == b->device.kind &&
	       text_equal(a->device.value.text, b->device.value.text) && a->keyslot == b->keyslot &&
	       key_file_equal(&a->key, &b->key) && text_equal(a->options.text, b->options.text) &&
	       a->is_headless == b->is_headless && a->tries_empty == b->tries_empty;
}

int extras_add(struct extras *extras, const struct named_volume *line)
{
	struct named_volumes *lines = &extras->lines;

	if (!*line->key.path.text && !*line->options.text)
		return 0;
	FOR_EACH (known, lines->all, lines->count)
		if (says_the_same(known, line))
			return 0;
	if (lines->count == SYSTEM_VOLUMES_MAX)
		return fail(-EINVAL, "the boot has more than %d settings for volumes",
			    SYSTEM_VOLUMES_MAX);
	if (!ARRAY_APPEND(lines->all, lines->count))
		return -ENOMEM;
	lines->all[lines->count - 1] = *line;
	lines->all[lines->count - 1].key.is_optional = true;
	lines->all[lines->count - 1].key.must_exist = false;
	return 0;
}

int extras_add_key(struct extras *extras, const char *origin, const char *name, const char *text)
{
	const struct secret bytes = { (char *)(text ?: ""), strlen(text ?: "") };
	struct spelled_key *key = extras->keys + extras->key_count;

	FOR_EACH (known, extras->keys, extras->key_count)
		if (text_equal(known->origin.text, origin) && !known->bytes == !text &&
		    (!text || secret_equal(known->bytes, &bytes)))
			return 0;
	if (extras->key_count == SPELLED_KEYS_MAX)
		return fail(-EINVAL, "the boot spells out more than %d keys", SPELLED_KEYS_MAX);
	*key = (struct spelled_key){ .name = name, .origin = line_printf("%s", origin) };
	extras->key_count++;
	if (!text)
		return 0;
	key->bytes = calloc(1, sizeof(*key->bytes));
	return key->bytes ? secret_copy(key->bytes, bytes.data, bytes.length) : fail_no_memory();
}

int extras_check_key(const struct spelled_key *key)
{
	return key->bytes && key->bytes->data
		       ? 0
		       : fail(-EINVAL, "kdfcal cannot read the key of %s", key->name);
}

int extras_add_sealed_key(struct extras *extras, const char *origin, const char *path)
{
	struct named_volume line = named_volume_new("", origin);

	line.key = (struct key_file){ line_printf("%s", path), .elsewhere = true };
	return extras_add(extras, &line);
}

void extras_free(struct extras *extras)
{
	FOR_EACH (key, extras->keys, extras->key_count) {
		if (key->bytes)
			secret_free(key->bytes);
		free(key->bytes);
	}
	named_volumes_free(&extras->lines);
}
