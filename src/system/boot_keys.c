// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/boot_keys.h"

#include <libgen.h>
#include <sys/stat.h>

#include "base/array.h"
#include "luks/key_file.h"
#include "system/key_signs.h"
#include "system/places.h"
#include "system/programs.h"

/* systemd also takes a key from a socket, which is not ours to read. */
static void find_key_file(struct system *system, struct key_file *key)
{
	struct stat file;
	int cause;

	if (key->elsewhere || !*key->path.text)
		return;
	cause = root_resolve(&system->root, key->path.text, &key->found);
	key->is_missing = cause == ENOENT && key->must_exist;
	if (cause || stat(key->found.text, &file) < 0 || !S_ISREG(file.st_mode)) {
		*key->found.text = '\0';
		return;
	}
	key->holder = key->found;
	key->cover = places_cover(system, key->found.text + strlen(system->root.directory.text));
	key->exposed_count = key->cover != COVER_UNSEEN;
}

/* NAME.key is for the volume of that name. Without a line, any volume may get that name. */
static int add_default_key(struct system *system, const struct line *path, bool is_sealed)
{
	struct named_volume extra = named_volume_new("", path->text), *volume;

	extra.name = key_signs_stem(path->text);
	extra.key = (struct key_file){ *path, .elsewhere = is_sealed };
	extra.is_default = true;
	volume = named_volumes_by_name(&system->volumes, extra.name.text);
	if (!volume)
		return extras_add(&system->extras, &extra);
	if (!*volume->key.path.text) {
		volume->key.path = *path;
		volume->key.elsewhere |= volume->has_token;
	}
	return 0;
}

static void add_default_keys(struct system *system, const struct program *program, enum role role)
{
	char *rest = strdupa(program->files[role] ?: "");

	for (char *pattern; (pattern = strsep(&rest, " "));) {
		CLEANUP(root_listing_free) struct root_listing found = { 0 };
		const struct line name = line_printf("%s", strrchr(pattern, '/') ?: "/");

		if (*pattern == '/')
			found = root_list(&system->root, dirname(pattern), name.text + 1);
		FOR_EACH (path, found.paths, found.count)
			if (add_default_key(system, path, role == ROLE_SEALED_KEY) < 0)
				root_record_problem(&system->root, path->text, "%s",
						    failure_message());
	}
}

void boot_keys_locate(struct system *system)
{
	for (size_t i = 0; program_at(i); i++) {
		if (program_at(i)->runs_later) {
			add_default_keys(system, program_at(i), ROLE_KEY);
			add_default_keys(system, program_at(i), ROLE_SEALED_KEY);
		}
	}
	FOR_EACH (volume, system->volumes.all, system->volumes.count)
		find_key_file(system, &volume->key);
	FOR_EACH (line, system->extras.lines.all, system->extras.lines.count)
		find_key_file(system, &line->key);
}

int boot_keys_read(const struct key_file *key, struct secret *out)
{
	secret_protect_process();
	if (key->packed)
		return secret_copy(out, key->packed->data, key->packed->length);
	return key_file_read(key->found.text, key->offset, key->size, false, out);
}

static struct key_file *find_or_add_key(struct system *system, const struct secret *bytes)
{
	struct key_file *key;

	FOR_EACH (known, system->packed_keys, system->packed_key_count)
		if (secret_equal(known->packed, bytes))
			return known;
	if (system->packed_key_count == PACKED_KEYS_MAX) {
		(void)fail(-EINVAL, "the boot holds more than %d keys", PACKED_KEYS_MAX);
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

int boot_keys_add(struct system *system, const struct secret *bytes, const struct key_file *where,
		  const struct line *holder, bool starts)
{
	enum cover cover = places_cover(system, holder->text);
	struct key_file *key = find_or_add_key(system, bytes);

	if (!key)
		return -EINVAL;
	if (!text_equal(key->counted.text, holder->text)) {
		key->exposed_count += cover != COVER_UNSEEN;
		key->image_count += starts;
	}
	key->counted = *holder;
	if (*key->path.text && cover <= key->cover)
		return 0;
	key->path = where->path;
	key->holder = system_file(system, holder);
	key->is_in_image = where->is_in_image;
	key->is_spelled = where->is_spelled;
	key->cover = cover;
	return 0;
}

/* `named` is what a line says of it, or NULL. This fails only for a file in the clear. */
static int read_loose_key(struct system *system, const char *path, const struct key_file *named)
{
	CLEANUP(secret_free) struct secret bytes = { 0 };
	struct key_file key = { .path = line_printf("%s", path) };
	struct stat file;

	if (root_resolve(&system->root, path, &key.found) || stat(key.found.text, &file) < 0 ||
	    !file.st_size || places_cover(system, path) == COVER_UNSEEN)
		return 0;
	if (named) {
		key.offset = named->offset;
		key.size = named->size;
	}
	if (boot_keys_read(&key, &bytes) < 0)
		return -EINVAL;
	if (!named && programs_role_of(path, NULL) == ROLE_NONE &&
	    !key_signs_in_file(&system->volumes, path, &bytes))
		return 0;
	return boot_keys_add(system, &bytes, &key, &key.path, false);
}

static void add_loose_key(struct system *system, const char *path, const void *named)
{
	if (read_loose_key(system, path, named) < 0)
		places_note_unchecked(system, path, failure_message());
}

/* Each dialect puts the path somewhere between colons, and the device may be a place's. */
static void look_for_keys(struct system *system, const struct named_volumes *lines)
{
	FOR_EACH (line, lines->all, lines->count) {
		struct line path = line->key.path;
		char *rest = path.text;

		for (const char *field; !*line->key.found.text && (field = strsep(&rest, ":"));)
			places_resolve(system, "/", field, add_loose_key, &line->key);
	}
}

static int add_spelled_key(struct system *system, const struct spelled_key *key)
{
	const struct key_file where = { line_printf("%s", key->name), .is_spelled = true };

	return extras_check_key(key)
		       ?: boot_keys_add(system, key->bytes, &where, &key->origin, false);
}

void boot_keys_search(struct system *system)
{
	const struct spelled_key *keys = system->extras.keys;

	for (size_t i = 0; i < system->extras.key_count; i++)
		if (add_spelled_key(system, &keys[i]) < 0)
			places_note_unchecked(system, keys[i].origin.text, failure_message());
	look_for_keys(system, &system->volumes);
	look_for_keys(system, &system->extras.lines);
	look_for_keys(system, &system->grub.key_files.lines);
	FOR_EACH (file, system->files, system->file_count)
		if (file->may_be_key)
			add_loose_key(system, file->path.text, NULL);
}
