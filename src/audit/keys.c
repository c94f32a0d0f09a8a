// SPDX-License-Identifier: GPL-2.0-or-later
#include "audit/keys.h"

#include <libgen.h>

#include "base/activity.h"
#include "base/units.h"
#include "luks/random_key.h"
#include "system/initramfs.h"
#include "timing/request.h"

/* A header can ask for years of work. This is some minutes of either KDF. */
#define TRIAL_KIB_PASSES_MAX (200.0 * KIB_PER_GIB)
#define TRIAL_ITERATIONS_MAX 200000000

const struct secret *key_bytes(const struct key *key, struct secret *buffer)
{
	if (key->given)
		return &key->given->secret;
	if (key->file->packed)
		return key->file->packed;
	if (!*key->file->found.text || initramfs_read_key(key->file, buffer) < 0)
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
		key->why_not_random = random_key_doubt(bytes);
		key->is_binary = random_key_is_binary(bytes);
	}
	return key;
}

/* An initramfs has only what lies in it, and no volume is opened by a file inside itself. */
static bool reaches_linux(const struct volume_boot *boot, const char *uuid,
			  const struct key_file *file)
{
	struct root root = { .directory = boot->system->root.directory };
	struct stack stack;

	if (boot->volume.in_initramfs || file->packed)
		return boot->volume.in_initramfs && file->is_in_image;
	stack_read(&root, boot->system->kernel_directory.text, &boot->system->volumes,
		   dirname(strdupa(file->path.text)), &stack);
	return !stack_has(&stack, uuid, boot->volume.name.text);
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
		key->reaches_linux |= reaches_linux(boot, header->uuid.text, boot->keys.all[i]);
	}
	return 0;
}

void keys_free(struct keys *keys)
{
	for (struct key *next; keys->rows; keys->rows = next) {
		next = keys->rows->next;
		free(keys->rows);
	}
}

struct key *keys_opening(const struct keys *keys, int number)
{
	FOR_EACH_KEY (key, keys)
		if (number >= 0 && key->opens & 1U << number)
			return key;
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

int keys_check_memory(const struct timings *timings, const struct keyslot *keyslot)
{
	const struct memory_room *room = &timings->machine.room;
	uint64_t kib = keyslot->kdf.cost.memory_kib;
	int r;

	if (kib <= kdf_room_within(room->kib))
		return 0;
	r = fail(-ENOMEM, "keyslot %d was not tried: opening it takes %s, but %s leaves %s",
		 keyslot->number, format_size(kib + UNLOCK_OVERHEAD_KIB).text, room->limit.text,
		 format_size(room->kib).text);
	if (kdf_room_within(room->kib) < AUTO_MEMORY_FLOOR_KIB)
		return fail_and(r, "Free some memory, or use a larger machine.");
	/* The device may have another name there. */
	return fail_and(r,
			"Free some memory, or lower it on a larger machine with 'kdfcal upgrade "
			"DEVICE --unlock-mem %s --allow-weak'.",
			format_size_option(room->kib - room->kib % KIB_PER_MIB).text);
}

static bool may_take_minutes(const struct keyslot *keyslot)
{
	const struct kdf_cost *cost = &keyslot->kdf.cost;

	return MAX(cost->t_cost, keyslot->digest_iterations) > TRIAL_ITERATIONS_MAX ||
	       (double)cost->memory_kib * cost->t_cost > TRIAL_KIB_PASSES_MAX;
}

int keys_explain_untried(const struct keys *keys, const struct keyslot *keyslot)
{
	if (keys_check_memory(keys->timings, keyslot) < 0)
		return -ENOMEM;
	if (may_take_minutes(keyslot))
		return fail(-ENODEV,
			    "keyslot %d was not tried, since that may take minutes or far longer. "
			    "'kdfcal retune' tries it all the same.",
			    keyslot->number);
	return fail(-ENOMEM,
		    "keyslot %d was not tried: its derivation failed. 'kdfcal retune --dry-run' "
		    "says why.",
		    keyslot->number);
}

int keys_try(struct keys *keys, struct volume *volume, struct key *key,
	     const struct keyslot *keyslot)
{
	CLEANUP(secret_free) struct secret buffer = { 0 };
	const struct secret *bytes;
	uint32_t bit = 1U << keyslot->number;
	int r;

	if ((key->opens | key->fails) & bit)
		return (key->opens & bit) != 0;
	key->untried |= bit;
	r = keys_check_memory(keys->timings, keyslot);
	if (r < 0)
		return r;
	bytes = key_bytes(key, &buffer);
	if (!bytes)
		return -EINVAL;
	activity_begin(
		line_printf("trying keyslot %d of %s", keyslot->number, volume->device.path).text,
		keys->ms[keyslot->number]);
	r = volume_unlock(volume, keyslot, bytes, &keys->ms[keyslot->number]);
	activity_end();
	if (r < 0)
		return r;
	key->untried &= ~bit;
	if (r > 0)
		key->opens |= bit;
	else
		key->fails |= bit;
	return r;
}

int keys_try_on(struct keys *keys, struct volume *volume, struct key *key, uint32_t numbers)
{
	FOR_EACH_KEYSLOT (keyslot, volume_header(volume)) {
		uint32_t bit = 1U << keyslot->number;

		if (key->is_unseen || !(numbers & keys->bound & ~key->opens & ~key->fails & bit))
			continue;
		if (may_take_minutes(keyslot))
			key->untried |= bit;
		else if (keys_try(keys, volume, key, keyslot) == -EIO)
			return -EIO;
	}
	return 0;
}

/* A keyslot has one key, so the boot's others need no trial on it. */
static int try_boots_key(struct keys *keys, struct volume *volume, struct key *key,
			 uint32_t numbers)
{
	FOR_EACH_KEY (other, keys)
		if (other->file && other != key && !key->is_unseen)
			key->fails |= other->opens & ~key->opens;
	return keys_try_on(keys, volume, key, numbers);
}

int keys_try_boots(struct keys *keys, struct volume *volume, uint32_t numbers)
{
	FOR_EACH_KEY (key, keys)
		if (key->file && try_boots_key(keys, volume, key, numbers) < 0)
			return -EIO;
	return 0;
}

int keys_try_as_linux(struct keys *keys, struct volume *volume, const struct opener *host)
{
	const struct keyslot *order[KEYSLOTS_MAX];
	size_t count = opener_order_tried(host, volume_header(volume), order);

	FOR_EACH_KEY (key, keys) {
		uint32_t tried = 0;

		if (!key->file || key->is_unseen)
			continue;
		for (size_t i = 0; i < count && !(key->opens & tried); i++) {
			tried |= 1U << order[i]->number;
			if (try_boots_key(keys, volume, key, 1U << order[i]->number) < 0)
				return -EIO;
		}
		key->is_useless = !key->file->packed && !(tried & ~key->fails);
		if (key->exposed && try_boots_key(keys, volume, key, UINT32_MAX) < 0)
			return -EIO;
	}
	return 0;
}
