// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/volumes.h"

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

bool key_file_equal(const struct key_file *a, const struct key_file *b)
{
	return text_equal(a->path.text, b->path.text) && a->offset == b->offset &&
	       a->size == b->size && a->elsewhere == b->elsewhere;
}

struct line key_file_describe(const struct key_file *key)
{
	return line_printf("the key %s %s", key->is_spelled ? "of" : "file", key->path.text);
}

void named_volume_set_key(struct named_volume *volume, const char *text)
{
	const char *device = text + strcspn(text, ":");

	/* openSUSE's GRUB makes the last of these from the passphrase that it was given. */
	if (!*text || text_equal(text, "none") || text_equal(text, "-") ||
	    text_equal(text, "/.virtual-root.key"))
		return;
	/* To dracut, the device / is the initramfs itself. */
	if (text_equal(device, ":/") || text_starts_with(device, ":/:")) {
		volume->key.path =
			line_printf("%s%.*s", *text == '/' ? "" : "/", (int)(device - text), text);
		return;
	}
	volume->key.path = line_printf("%s", text);
	volume->key.elsewhere |= names_a_device_too(text) || text_starts_with(text, "/dev/");
	volume->says_other_format |=
		text_equal(text, "/dev/urandom") || text_equal(text, "/dev/random");
}

/* Debian's scripts get the key field. cat reads that file, and two others ask at a prompt. */
static void set_keyscript(struct named_volume *volume, const char *script)
{
	if (!*script || text_equal(script, "/bin/cat") || text_equal(script, "/usr/bin/cat"))
		return;
	script = text_without(text_without(script, "/usr"), "/lib/cryptsetup/");
	volume->key.must_exist = false;
	if (!text_is_among(script, " askpass decrypt_keyctl scripts/decrypt_keyctl "))
		volume->key.elsewhere = true;
	/* systemd has no scripts, and takes an absolute path for a key file all the same. */
	else if (*volume->key.path.text != '/')
		volume->key = (struct key_file){ 0 };
}

static void set_flag(const char *option, const char *name, bool *flag)
{
	if (text_equal(option, name) || words_value_of(option, name))
		*flag = words_is_yes(words_value_of(option, name) ?: "yes");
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
	uint64_t keyslot;

	volume->says_luks |= text_is_among(option, " luks ");
	volume->says_other_format |=
		text_is_among(option, " plain tcrypt veracrypt bitlk fvault2 ");
	volume->hints_at_plain |= text_is_among(option, " swap tmp cipher hash size ");
	volume->in_initramfs |= text_is_among(option, " initramfs x-initrd.attach ");
	volume->noauto |= text_is_among(option, " noauto ");
	volume->nofail |= text_is_among(option, " nofail ");
	volume->keeps_key |= text_is_among(option, " link-volume-key ");
	volume->key.elsewhere |= text_is_among(option, " fido2-cid ");
	volume->has_token |= text_is_among(option, " tpm2-device fido2-device pkcs11-uri ");
	volume->key.elsewhere |= *volume->key.path.text && volume->has_token;
	set_keyscript(volume, words_value_of(option, "keyscript") ?: "");
	set_flag(option, "headless", &volume->is_headless);
	set_flag(option, "try-empty-password", &volume->tries_empty);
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

/* The list is full only with many names that no program has, so it may be cut. */
void named_volume_note_options(struct named_volume *volume, const char *options)
{
	for (struct line option; words_next_option(&options, &option);) {
		struct line name =
			line_printf(",%.*s,", (int)strcspn(option.text, "="), option.text);

		if (!strstr(line_printf(",%s", volume->options.text).text, name.text))
			line_append(&volume->options, "%s", name.text + 1);
	}
}

int named_volume_set_options(struct named_volume *volume, const char *options)
{
	int result = 0;

	named_volume_note_options(volume, options);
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
	if (!*volume->key.path.text && !volume->key.elsewhere && *other->key.path.text)
		volume->key = other->key;
	volume->key.elsewhere |= other->key.elsewhere && !*other->key.path.text;
	named_volume_note_options(volume, other->options.text);
	if (volume->keyslot < 0 && !volume->options_are_final)
		volume->keyslot = other->keyslot;
	if (!*volume->stale.text)
		volume->stale = other->stale;
	/* A crypttab often says noauto for a volume that the initramfs has opened by then. */
	volume->noauto &= !other->in_initramfs;
	volume->by_linux |= other->by_linux;
	volume->by_heads |= other->by_heads;
	volume->in_initramfs |= other->in_initramfs;
	volume->on_cmdline |= other->on_cmdline;
	volume->has_token |= other->has_token;
	volume->is_in_image |= other->is_in_image;
	volume->may_be_gone &= other->may_be_gone || !other->by_linux;
	volume->is_headless |= other->is_headless;
	volume->tries_empty |= other->tries_empty;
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
