// SPDX-License-Identifier: GPL-2.0-or-later
#include "keys/table.h"

#include <libgen.h>

#include "keys/given.h"
#include "keys/spelling.h"
#include "luks/random_key.h"
#include "system/boot_keys.h"
#include "system/places.h"

const struct secret *key_bytes(const struct key *key, struct secret *buffer)
{
	if (key->given)
		return &key->given->secret;
	if (key->file->packed)
		return key->file->packed;
	if (!*key->file->found.text || boot_keys_read(key->file, buffer) < 0)
		return NULL;
	return buffer;
}

static bool has_bytes(const struct key *row, const struct secret *bytes)
{
	CLEANUP(secret_free) struct secret buffer = { 0 };
	const struct secret *known = NULL;

	if (bytes && !row->is_unseen && row->length == bytes->length)
		known = key_bytes(row, &buffer);
	return known && secret_equal(known, bytes);
}

struct key *keys_add(struct keys *keys, const struct given_key *given, const struct key_file *file)
{
	CLEANUP(secret_free) struct secret buffer = { 0 };
	const struct secret *bytes =
		key_bytes(&(struct key){ .given = given, .file = file }, &buffer);
	struct key **place = &keys->rows, *key;

	while (*place && !has_bytes(*place, bytes))
		place = &(*place)->next;
	key = *place = *place ?: calloc(1, sizeof(*key));
	if (!key) {
		(void)fail_no_memory();
		return NULL;
	}
	key->given = key->given ?: given;
	key->file = key->file ?: file;
	key->is_unattended |= file != NULL;
	key->is_unseen = !bytes;
	if (file && file->cover > (key->exposed ? key->exposed->cover : COVER_UNSEEN))
		key->exposed = file;
	if (bytes) {
		key->length = bytes->length;
		key->form = key_form_of(bytes);
		key->is_one_line = key_is_one_line(bytes);
		key->is_plain_text = key_is_plain_text(bytes);
		key->why_not_random = random_key_doubt(bytes);
		key->is_binary = random_key_is_binary(bytes);
	}
	return key;
}

int keys_add_spelling(struct keys *keys, struct key *key, const struct layout *from,
		      const struct layout *to, struct key **out)
{
	CLEANUP(secret_free) struct secret bytes = { 0 };
	struct spelling spelling = { .from = from, .to = to };
	int r;

	FOR_EACH (known, key->spellings, key->spelling_count) {
		*out = known->key;
		if (known->from == from && known->to == to)
			return 1;
	}
	r = spelling_convert(from, to, &key->given->secret, &bytes);
	if (r <= 0 || secret_equal(&bytes, &key->given->secret))
		return MIN(r, 0);
	spelling.bytes = malloc(sizeof(*spelling.bytes));
	if (!spelling.bytes)
		return fail_no_memory();
	*spelling.bytes = (struct given_key){ bytes, .was_typed = key_looks_typed(key) };
	bytes = (struct secret){ 0 };
	*out = spelling.key = keys_add(keys, spelling.bytes, NULL);
	key->spellings[key->spelling_count++] = spelling;
	return *out ? 1 : -ENOMEM;
}

/* It has only what lies in every image, and takes only a key that is named for the volume. */
static bool reaches_initramfs(const struct volume_boot *boot, const struct key *key,
			      const struct key_file *file)
{
	bool is_named = !key->file->packed;
	size_t images = boot->system->image_count;

	for (size_t i = 0; i < boot->keys.count; i++)
		if (!boot->keys.all[i]->packed &&
		    text_equal(boot->keys.all[i]->path.text, file->path.text))
			is_named = true;
	return is_named && images && file->image_count == images;
}

static bool lies_inside(const struct volume_boot *boot, const char *uuid, const char *path)
{
	/* Reading may record a problem, which has been recorded before. */
	struct root root = boot->system->root;
	struct stack stack;

	stack_read(&root, boot->system->kernel_directory.text, &boot->system->volumes,
		   dirname(strdupa(path)), &stack);
	return stack_has(&stack, uuid, boot->volume.name.text);
}

/* No volume is opened by a file inside itself, whether by the file's name or by its links. */
static bool reaches_linux(const struct volume_boot *boot, const char *uuid, const struct key *key,
			  const struct key_file *file)
{
	const char *resolved = text_without(file->found.text, boot->system->root.directory.text);

	if (boot->volume.in_initramfs)
		return reaches_initramfs(boot, key, file);
	return !file->packed && !key->is_unseen && !lies_inside(boot, uuid, file->path.text) &&
	       !lies_inside(boot, uuid, resolved);
}

int keys_begin(const struct volume_boot *boot, const struct timings *timings,
	       const struct header *header, struct keys *out)
{
	out->boot = boot;
	out->timings = timings;
	FOR_EACH_KEYSLOT (keyslot, header)
		if (keyslot->bound)
			out->bound |= 1U << keyslot->number;
	for (size_t i = 0; i < boot->keys.count; i++) {
		struct key *key = keys_add(out, NULL, boot->keys.all[i]);

		if (!key)
			return -ENOMEM;
		key->reaches_linux |=
			reaches_linux(boot, header->uuid.text, key, boot->keys.all[i]);
	}
	return 0;
}

void keys_free(struct keys *keys)
{
	for (struct key *next; keys->rows; keys->rows = next) {
		next = keys->rows->next;
		FOR_EACH (spelling, keys->rows->spellings, keys->rows->spelling_count) {
			secret_free(&spelling->bytes->secret);
			free(spelling->bytes);
		}
		free(keys->rows);
	}
}

struct key *keys_row_of(const struct keys *keys, const struct given_key *given)
{
	FOR_EACH_KEY (key, keys)
		if (key->given == given)
			return key;
	return NULL;
}

struct key *keys_opening(const struct keys *keys, int number)
{
	FOR_EACH_KEY (key, keys)
		if (number >= 0 && key->opens & 1U << number)
			return key;
	return NULL;
}

const struct spelling *key_spelling_opening(const struct key *key, int number)
{
	for (size_t i = 0; key && i < key->spelling_count; i++)
		if (key->spellings[i].key->opens & 1U << number)
			return &key->spellings[i];
	return NULL;
}

uint32_t keys_untried(const struct keys *keys)
{
	uint32_t untried = 0, opened = 0;

	FOR_EACH_KEY (key, keys) {
		untried |= key->untried;
		opened |= key->opens;
	}
	return untried & ~opened;
}

bool keys_lack_boots(const struct keys *keys)
{
	bool is_elsewhere = keys->boot->volume.key.elsewhere, is_missing = false;

	FOR_EACH_KEY (key, keys) {
		/* A file that is missing may lie in an image, or be one that the user has given. */
		if (key->opens && key->is_unattended && !key->file)
			return false;
		if (key->opens && key->reaches_linux && keys->boot->volume.in_initramfs)
			return is_elsewhere;
		is_missing |= key->file && !key->file->packed && !key->opens && !key->is_useless;
	}
	return is_elsewhere || is_missing;
}

bool key_looks_typed(const struct key *key)
{
	return key->given && (key->given->was_typed || (key->is_plain_text && key->why_not_random));
}

bool key_may_be_typed(const struct key *key)
{
	return key->given && key->length && key->is_plain_text &&
	       (!key->given->path || key_looks_typed(key));
}

void keys_guess_boots(const struct keys *keys, struct key *key)
{
	bool is_untyped =
		!key->why_not_random || key->is_binary || key_line_end_length(&key->given->secret);

	if (key->opens && key->given->path && is_untyped && keys_lack_boots(keys))
		key->is_unattended = true;
}

const char *keys_exposure(const struct keys *keys, const struct key *key)
{
	CLEANUP(free_pointer) char *path = NULL;

	if (key->exposed)
		return key->exposed->holder.text;
	if (keys->boot->named && key->given && key->given->path)
		path = realpath(key->given->path, NULL);
	if (path && places_expose(keys->boot->system, path))
		return key->given->path;
	return NULL;
}
