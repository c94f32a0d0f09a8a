// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/initramfs.h"

#include "base/activity.h"
#include "base/secret.h"
#include "system/boot_keys.h"
#include "system/locate.h"
#include "system/places.h"
#include "system/programs.h"
#include "system/unpack.h"
#include "system/words.h"

static struct secret bytes_of(struct unpacked *unpacked, const struct unpacked_key *key)
{
	return (struct secret){ unpacked->bytes + key->start, key->length };
}

/* Whether the image has a file of that path, with another key than the system's own file. */
static bool has_other_key(struct unpacked *unpacked, const struct key_file *in_image,
			  const struct key_file *own)
{
	CLEANUP(secret_free) struct secret key = { 0 };

	FOR_EACH (found, unpacked->keys, unpacked->key_count) {
		const struct secret bytes = bytes_of(unpacked, found);

		if (*own->found.text && text_equal(found->path.text, in_image->path.text))
			return boot_keys_read(own, &key) == 0 && !secret_equal(&key, &bytes);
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
		return line_printf("has %s, where the crypttab has %s",
				   describe_pin(line->keyslot).text,
				   describe_pin(own->keyslot).text);
	if (*line->key.path.text && !*own->key.path.text)
		return line_printf("still has the key file %s", line->key.path.text);
	return (struct line){ "" };
}

static void note_stale(const struct system *system, const struct boot_file *image,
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
			note_stale(system, unpacked->file,
				   line_printf("holds another key than %s", own->key.path.text),
				   own);
	}
}

/* An old image may have a script or an option that the system's crypttab no longer has. */
static int add_options(struct system *system, const struct named_volume *own,
		       struct named_volume line)
{
	line.device = own->device;
	line.header = own->header;
	/* Beside a crypttab, another pin makes the image stale. */
	if (own->of_table)
		line.keyslot = -1;
	if (!line.key.elsewhere)
		line.key = (struct key_file){ 0 };
	return extras_add(&system->extras, &line);
}

/* The boot goes by the newest image, whatever the system's crypttab says by now. */
static int add_line(struct system *system, const struct boot_file *image, struct named_volume line)
{
	struct named_volume *own = find_own(&system->volumes, &line);

	line.origin = image->path;
	line.in_initramfs = !line.noauto;
	line.key.must_exist = false;
	if (!own) {
		line.is_in_image = true;
		line.of_table = false;
		line.may_be_gone = system->image_count && system->images->file != image;
		return named_volumes_add(&system->volumes, &line);
	}
	note_stale(system, image, find_difference(own, &line), own);
	if (is_other_device(&own->device, &line.device))
		return 0;
	if (add_options(system, own, line) < 0)
		return -EINVAL;
	if (own->is_in_image)
		return 0;
	own->is_in_image = true;
	/* Another system on the same partition may use the same name. */
	if (line.of_table && !own->options_are_final && own->keyslot != line.keyslot &&
	    is_same_device(own, &line.device)) {
		own->keyslot = line.keyslot;
		own->origin = image->path;
	}
	own->by_linux = true;
	own->on_cmdline |= line.on_cmdline;
	own->in_initramfs |= line.in_initramfs;
	own->noauto &= line.noauto;
	return 0;
}

/* The newest image boots, unless it is for a crash or a rescue. */
static void take_layout(struct system *system, const struct unpacked *unpacked)
{
	struct layout *layout = &system->keyboard.initramfs;
	const struct line *path = &unpacked->file->path;

	if (!unpacked->starts || *layout->origin.text ||
	    words_match_path(path->text, "*kdump* *rescue*"))
		return;
	*layout = unpacked->layout;
	layout->origin = system_file(system, path);
	for (size_t i = 0; program_at(i); i++)
		if (unpacked->programs & 1U << i)
			layout->how_to_set = program_at(i)->keymap_steps;
}

static int add_contents(struct system *system, struct unpacked *unpacked)
{
	const struct boot_file *file = unpacked->file;
	struct failure first = { 0 };

	if (unpacked->starts)
		system->images[system->image_count++] =
			(struct boot_image){ file, unpacked->programs, unpacked->has_cryptsetup };
	FOR_EACH (key, unpacked->keys, unpacked->key_count) {
		const struct secret bytes = bytes_of(unpacked, key);
		const struct key_file where = { key->path, .is_spelled = key->is_spelled,
						.is_in_image = true };

		failure_keep(&first,
			     boot_keys_add(system, &bytes, &where, &file->path, unpacked->starts));
	}
	take_layout(system, unpacked);
	compare_keys(system, unpacked);
	FOR_EACH (line, unpacked->volumes, unpacked->volume_count)
		failure_keep(&first, add_line(system, file, *line));
	FOR_EACH (line, unpacked->extras, unpacked->extra_count) {
		line->origin = file->path;
		failure_keep(&first, extras_add(&system->extras, line));
	}
	return failure_raise(&first);
}

/* `count` is that of the files so far which were archives, or could not be told from one. */
static int read_archive(struct system *system, struct boot_file *file, size_t *count)
{
	CLEANUP(unpacked_free) struct unpacked *unpacked = NULL;
	struct failure first = { 0 };

	if (*count == ARCHIVES_MAX)
		return fail(-EINVAL, "there are more than %d archives", ARCHIVES_MAX);
	activity_begin(line_printf("reading %s", file->path.text).text, 0);
	failure_keep(&first, unpack_file(system, file, &unpacked));
	activity_end();
	if (!unpacked)
		return -ENOMEM;
	if (unpacked->is_other && file->archive == ARCHIVE_MAYBE)
		return 0;
	++*count;
	file->may_be_key &= unpacked->is_other;
	if (unpacked->is_other)
		failure_keep(&first, fail(-EINVAL, "it is no archive, or is damaged"));
	failure_keep(&first, add_contents(system, unpacked));
	return failure_raise(&first);
}

/* A file in a place that could not be used may hide a key, like an image that could not be read. */
static void note_problems(struct system *system)
{
	const struct root *root = &system->root;
	size_t count = root->problem_count;

	FOR_EACH (problem, root->problems, MIN(count, ROOT_PROBLEMS_KEPT))
		if (places_find(system, problem->path.text))
			places_note_unchecked(system, problem->path.text, problem->cause.text);
	FOR_EACH (place, system->places, PLACES) {
		const struct line inside = line_printf("%s/", place->path);

		if (place_is_absent(place))
			places_note_unchecked(system, inside.text, "it is not mounted");
		else if (count > ROOT_PROBLEMS_KEPT && root_has(root, place->path))
			places_note_unchecked(system, inside.text, "too many files cannot be used");
	}
}

void initramfs_read_all(struct system *system)
{
	size_t count = 0;

	secret_protect_process();
	FOR_EACH (file, system->files, system->file_count)
		if (file->archive != ARCHIVE_NOT && read_archive(system, file, &count) < 0)
			places_note_unchecked(system, file->path.text, failure_message());
	boot_keys_search(system);
	note_problems(system);
	locate_identify(system);
	system->has_read_images = true;
}
