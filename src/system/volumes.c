// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/volumes.h"

#include <fnmatch.h>

#include "base/array.h"
#include "base/units.h"
#include "luks/header.h"
#include "system/words.h"

struct named_volume named_volume_new(const char *device, const char *origin)
{
	return (struct named_volume){ .device = device_name_parse(device),
				      .keyslot = -1,
				      .origin = line_printf("%s", origin),
				      .by_linux = true };
}

/* systemd writes PATH:DEVICE, Debian's passdev and Arch DEVICE:PATH. */
static bool names_a_device_too(const char *text)
{
	const char *colon = strrchr(text, ':');

	return colon && (text_starts_with(colon + 1, "/dev/") || text_starts_with(text, "/dev/") ||
			 device_name_parse(colon + 1).kind != NAME_PATH ||
			 device_name_parse(text).kind != NAME_PATH);
}

bool key_file_is_named_like_one(const char *path)
{
	const char *name = basename(path);

	/* NetworkManager has a library of that name. */
	return fnmatch("*.key", name, 0) == 0 || (strstr(name, "keyfile") && !strstr(name, ".so"));
}

void named_volume_set_key(struct named_volume *volume, const char *text)
{
	if (!*text || text_equal(text, "none") || text_equal(text, "-"))
		return;
	volume->key.path = line_printf("%s", text);
	volume->key.elsewhere |= names_a_device_too(text) || text_starts_with(text, "/dev/");
	volume->says_other_format |=
		text_equal(text, "/dev/urandom") || text_equal(text, "/dev/random");
}

static int set_number(const char *option, uint64_t most, uint64_t *out)
{
	const char *value = strchr(option, '=');

	if (!value || parse_count(value + 1, out) < 0 || *out > most)
		return fail(-EINVAL, "%s needs a number from 0 to %llu", option,
			    (unsigned long long)most);
	return 0;
}

static int set_option(struct named_volume *volume, const char *option)
{
	const char *header = words_value_of(option, "header");
	const char *headless = words_value_of(option, "headless");
	uint64_t keyslot;

	volume->says_luks |= text_is_among(option, " luks ");
	volume->says_other_format |=
		text_is_among(option, " plain tcrypt veracrypt bitlk fvault2 ");
	volume->hints_at_plain |= text_is_among(option, " swap tmp cipher hash size ");
	volume->in_initramfs |= text_is_among(option, " initramfs x-initrd.attach ");
	volume->noauto |= text_is_among(option, " noauto ");
	volume->nofail |= text_is_among(option, " nofail ");
	volume->keeps_key |= text_is_among(option, " link-volume-key ");
	volume->key.elsewhere |= text_is_among(option, " keyscript fido2-cid ");
	volume->key.elsewhere |= *volume->key.path.text &&
				 text_is_among(option, " tpm2-device fido2-device pkcs11-uri ");
	if (text_is_among(option, " headless "))
		volume->is_headless = !headless || words_is_yes(headless);
	if (header) {
		volume->header = line_printf("%s", header);
		volume->header_elsewhere = names_a_device_too(header);
	}
	if (text_is_among(option, " keyfile-offset "))
		return set_number(option, INT64_MAX, &volume->key.offset);
	if (text_is_among(option, " keyfile-size "))
		return set_number(option, INT32_MAX, &volume->key.size);
	/* To systemd, -1 is any keyslot. */
	if (!text_is_among(option, " key-slot keyslot ") || strstr(option, "=-1"))
		return 0;
	if (set_number(option, KEYSLOTS_MAX - 1, &keyslot) < 0)
		return -EINVAL;
	volume->keyslot = (int)keyslot;
	volume->says_luks = true;
	return 0;
}

int named_volume_set_options(struct named_volume *volume, const char *options)
{
	int result = 0;

	for (struct line option; words_next_option(&options, &option);)
		if (set_option(volume, option.text) < 0)
			result = -EINVAL;
	return result;
}

void named_volume_merge(struct named_volume *volume, const struct named_volume *other)
{
	if (!*volume->name.text)
		volume->name = other->name;
	if (!*volume->header.text) {
		volume->header = other->header;
		volume->header_elsewhere = other->header_elsewhere;
	}
	if (!*volume->key.path.text && *other->key.path.text)
		volume->key = other->key;
	if (volume->keyslot < 0 && !volume->options_are_final)
		volume->keyslot = other->keyslot;
	if (!*volume->stale.text)
		volume->stale = other->stale;
	/* A crypttab often says noauto for a volume that the initramfs has opened by then. */
	volume->noauto &= !other->in_initramfs;
	volume->by_linux |= other->by_linux;
	volume->by_heads |= other->by_heads;
	volume->in_initramfs |= other->in_initramfs;
	volume->is_headless |= other->is_headless;
	volume->keeps_key |= other->keeps_key;
	volume->says_luks |= other->says_luks;
}

static bool is_same(const struct device_name *known, const struct device_name *new)
{
	if (known->kind != new->kind)
		return false;
	if (known->kind == NAME_UUID)
		return uuid_starts_with(known->value.text, new->value.text);
	if (known->kind == NAME_PARTUUID)
		return uuid_equal(known->value.text, new->value.text);
	return text_equal(known->value.text, new->value.text);
}

struct named_volume *named_volumes_find(const struct named_volumes *volumes,
					const struct device_name *device)
{
	FOR_EACH (volume, volumes->all, volumes->count)
		if (is_same(&volume->device, device))
			return volume;
	return NULL;
}

struct named_volume *named_volumes_by_name(const struct named_volumes *volumes, const char *name)
{
	FOR_EACH (volume, volumes->all, volumes->count)
		if (*name && text_equal(volume->name.text, name))
			return volume;
	return NULL;
}

static bool contradict(const struct line *a, const struct line *b)
{
	return *a->text && *b->text && !text_equal(a->text, b->text);
}

static bool is_another_way(const struct named_volume *a, const struct named_volume *b)
{
	return (a->of_table && text_equal(a->origin.text, b->origin.text)) ||
	       contradict(&a->header, &b->header) || contradict(&a->key.path, &b->key.path);
}

int named_volumes_add(struct named_volumes *volumes, const struct named_volume *volume)
{
	FOR_EACH (known, volumes->all, volumes->count) {
		if (is_same(&known->device, &volume->device) && !is_another_way(known, volume)) {
			named_volume_merge(known, volume);
			return 0;
		}
	}
	if (volumes->count == SYSTEM_VOLUMES_MAX)
		return fail(-EINVAL, "the system names more than %d volumes", SYSTEM_VOLUMES_MAX);
	if (!ARRAY_APPEND(volumes->all, volumes->count))
		return -ENOMEM;
	volumes->all[volumes->count - 1] = *volume;
	return 0;
}

void named_volumes_free(struct named_volumes *volumes)
{
	free(volumes->all);
}
