// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/initramfs.h"

#include <sys/stat.h>

#include "base/activity.h"
#include "base/array.h"
#include "base/secret.h"
#include "luks/key_file.h"
#include "system/places.h"
#include "system/unpack.h"

int initramfs_read_key(const struct key_file *key, struct secret *out)
{
	secret_protect_process();
	if (key->packed)
		return secret_copy(out, key->packed->data, key->packed->length);
	return key_file_read(key->found.text, key->offset, key->size, false, out);
}

static struct secret bytes_of(struct unpacked *unpacked, const struct unpacked_key *key)
{
	return (struct secret){ unpacked->bytes + key->start, key->length };
}

static struct key_file *find_or_add_key(struct system *system, const struct secret *bytes)
{
	struct key_file *key;

	FOR_EACH (known, system->packed_keys, system->packed_key_count)
		if (secret_equal(known->packed, bytes))
			return known;
	if (system->packed_key_count == UNPACK_KEYS_MAX) {
		(void)fail(-EINVAL, "the images hold more than %d keys", UNPACK_KEYS_MAX);
		return NULL;
	}
	key = ARRAY_APPEND(system->packed_keys, system->packed_key_count);
	if (!key)
		return NULL;
	key->packed = calloc(1, sizeof(*key->packed));
	if (key->packed && secret_copy(key->packed, bytes->data, bytes->length) == 0)
		return key;
	free(key->packed);
	system->packed_key_count--;
	return NULL;
}

/* `path` is the key's name in `holder`, or the holder itself. */
static int add_key(struct system *system, const struct secret *bytes, const struct line *path,
		   const struct line *holder)
{
	enum cover cover = places_cover(system, holder->text);
	struct key_file *key = find_or_add_key(system, bytes);

	if (!key)
		return -EINVAL;
	key->exposed_count += cover != COVER_UNSEEN && !text_equal(key->counted.text, holder->text);
	if (path != holder && !text_equal(key->counted.text, holder->text))
		key->image_count++;
	key->counted = *holder;
	if (*key->path.text && cover <= key->cover)
		return 0;
	key->path = *path;
	key->holder = system_file(system, holder);
	key->is_in_image = path != holder;
	key->cover = cover;
	return 0;
}

/* Whether the image has a file of that path, with another key than the system's own file. */
static bool has_other_key(struct unpacked *unpacked, const struct key_file *in_image,
			  const struct key_file *own)
{
	CLEANUP(secret_free) struct secret key = { 0 };

	FOR_EACH (found, unpacked->keys, unpacked->key_count) {
		const struct secret bytes = bytes_of(unpacked, found);

		if (*own->found.text && text_equal(found->path.text, in_image->path.text))
			return initramfs_read_key(own, &key) == 0 && !secret_equal(&key, &bytes);
	}
	return false;
}

static struct label describe_pin(int keyslot)
{
	return keyslot < 0 ? label_printf("no key-slot=") : label_printf("key-slot=%d", keyslot);
}

static bool is_other_device(const struct device_name *a, const struct device_name *b)
{
	return a->kind == NAME_UUID && b->kind == NAME_UUID &&
	       !uuid_starts_with(a->value.text, b->value.text) &&
	       !uuid_starts_with(b->value.text, a->value.text);
}

static bool is_same_device(const struct named_volume *own, const struct device_name *device)
{
	if (device->kind == NAME_UUID && *own->uuid.text)
		return uuid_equal(own->uuid.text, device->value.text);
	return named_volumes_find(&(struct named_volumes){ (struct named_volume *)own, 1 }, device);
}

/* How the image's line differs from the system's, as the rest of a sentence; or "". */
static struct line find_difference(const struct named_volume *own, const struct named_volume *line)
{
	if (!own->of_table || !line->of_table)
		return (struct line){ "" };
	if (is_other_device(&own->device, &line->device))
		return line_printf("opens %s as %s", device_name_text(&line->device).text,
				   line->name.text);
	if (own->keyslot != line->keyslot && !own->options_are_final)
		return line_printf("has %s, and not %s", describe_pin(line->keyslot).text,
				   describe_pin(own->keyslot).text);
	if (*line->key.path.text && !*own->key.path.text)
		return line_printf("still has the key file %s", line->key.path.text);
	return (struct line){ "" };
}

static void note_stale(const struct system *system, const struct boot_image *image,
		       struct line difference, struct named_volume *volume)
{
	if (*difference.text && !*volume->stale.text)
		volume->stale = line_printf(
			"%s differs from %s: it %s.", system_file(system, &image->path).text,
			system_file(system, &volume->origin).text, difference.text);
}

static struct named_volume *find_own(const struct named_volumes *volumes,
				     const struct named_volume *line)
{
	struct named_volume *own = named_volumes_by_name(volumes, line->name.text);

	return own ? own : named_volumes_find(volumes, &line->device);
}

static void compare_keys(const struct system *system, struct unpacked *unpacked)
{
	const struct named_volumes lines = { unpacked->volumes, unpacked->volume_count };

	FOR_EACH (own, system->volumes.all, system->volumes.count) {
		const struct named_volume *line = find_own(&lines, own);
		const struct key_file *key = line && *line->key.path.text ? &line->key : &own->key;

		if (has_other_key(unpacked, key, &own->key))
			note_stale(system, unpacked->image,
				   line_printf("holds another key than %s", own->key.path.text),
				   own);
	}
}

/* The boot goes by the newest image, whatever the system's crypttab says by now. */
static int add_line(struct system *system, const struct boot_image *image, struct named_volume line)
{
	struct named_volume *own = find_own(&system->volumes, &line);

	line.origin = image->path;
	line.in_initramfs = !line.noauto;
	line.key.must_exist = false;
	if (!own) {
		line.is_in_image = true;
		line.of_table = false;
		/* An old image may name a disk that is gone. */
		line.nofail |= image != system->images;
		return named_volumes_add(&system->volumes, &line);
	}
	note_stale(system, image, find_difference(own, &line), own);
	if (own->is_in_image || is_other_device(&own->device, &line.device))
		return 0;
	own->is_in_image = true;
	/* Another system on the same partition may use the same name. */
	if (line.of_table && !own->options_are_final && own->keyslot != line.keyslot &&
	    is_same_device(own, &line.device)) {
		own->keyslot = line.keyslot;
		own->origin = image->path;
	}
	own->by_linux = true;
	own->in_initramfs |= line.in_initramfs;
	own->noauto &= line.noauto;
	return 0;
}

static int read_image(struct system *system, const struct boot_image *image)
{
	CLEANUP(unpacked_free) struct unpacked *unpacked = NULL;
	struct failure first = { 0 };

	activity_begin(line_printf("reading %s", image->path.text).text, 0);
	failure_keep(&first, unpack_image(system, image, &unpacked));
	activity_end();
	if (!unpacked)
		return -ENOMEM;
	if (unpacked->is_booster && !*system->booster_origin.text)
		system->booster_origin = image->path;
	FOR_EACH (key, unpacked->keys, unpacked->key_count) {
		const struct secret bytes = bytes_of(unpacked, key);

		failure_keep(&first, add_key(system, &bytes, &key->path, &image->path));
	}
	compare_keys(system, unpacked);
	FOR_EACH (line, unpacked->volumes, unpacked->volume_count)
		failure_keep(&first, add_line(system, image, *line));
	return failure_raise(&first);
}

/* Fails only for a file that is there, in the clear, and cannot be read. */
static int read_loose_key(struct system *system, const struct line *path, struct key_file key)
{
	CLEANUP(secret_free) struct secret bytes = { 0 };
	struct stat file;

	if (root_resolve(&system->root, path->text, &key.found) ||
	    stat(key.found.text, &file) < 0 || !S_ISREG(file.st_mode) || !file.st_size ||
	    places_cover(system, path->text) == COVER_UNSEEN)
		return 0;
	if (initramfs_read_key(&key, &bytes) < 0)
		return -EINVAL;
	return add_key(system, &bytes, path, path);
}

static void note_unchecked(struct system *system, const struct line *path, const char *why)
{
	struct unchecked_images *unchecked = &system->unchecked;
	enum cover cover = places_cover(system, path->text);

	if (unchecked->count++ && cover <= unchecked->cover)
		return;
	unchecked->cover = cover;
	unchecked->first = line_printf("%s: %s", system_file(system, path).text, why);
}

/* Each dialect puts the path somewhere between colons, and the device may be this place's. */
static void look_for_key(struct system *system, const char *place, const struct key_file *key)
{
	char *rest = strdupa(key->path.text);
	struct line path;

	for (const char *field; (field = strsep(&rest, ":"));)
		if (path_printf(&path, "%s/%s", place,
				text_without(text_without(field, place), "/")) == 0 &&
		    read_loose_key(system, &path, *key) < 0)
			note_unchecked(system, &path, failure_message());
}

void initramfs_read_all(struct system *system)
{
	secret_protect_process();
	FOR_EACH (image, system->images, system->image_count)
		if ((image->has_initramfs && read_image(system, image) < 0) ||
		    (image->is_key &&
		     read_loose_key(system, &image->path, (struct key_file){ 0 }) < 0))
			note_unchecked(system, &image->path, failure_message());
	FOR_EACH (place, system->places, PLACES) {
		if (place_is_absent(place))
			note_unchecked(system, (struct line[]){ line_printf("%s/", place->path) },
				       "it is not mounted");
		FOR_EACH (volume, system->volumes.all, system->volumes.count)
			if (volume->key.elsewhere)
				look_for_key(system, place->path, &volume->key);
	}
}
