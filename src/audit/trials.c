// SPDX-License-Identifier: GPL-2.0-or-later
#include "audit/trials.h"

#include "base/activity.h"
#include "base/units.h"
#include "system/initramfs.h"
#include "timing/request.h"

/* A header can ask for years of work. This is some minutes of either KDF. */
#define TRIAL_KIB_PASSES_MAX (200.0 * KIB_PER_GIB)
#define TRIAL_ITERATIONS_MAX 200000000

int trial_check_memory(const struct timings *timings, const struct keyslot *keyslot)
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

int trial_check(const struct timings *timings, const struct keyslot *keyslot)
{
	const struct kdf_cost *cost = &keyslot->kdf.cost;
	int r = trial_check_memory(timings, keyslot);

	if (r < 0)
		return r;
	if (MAX(cost->t_cost, keyslot->digest_iterations) > TRIAL_ITERATIONS_MAX ||
	    (double)cost->memory_kib * cost->t_cost > TRIAL_KIB_PASSES_MAX)
		return fail(-ENODEV,
			    "keyslot %d was not tried, since that may take minutes or far longer. "
			    "'kdfcal retune' tries it all the same.",
			    keyslot->number);
	return 0;
}

int trial_try_key(const struct timings *timings, const struct snapshot *snapshot,
		  const struct keyslot *keyslot, const struct secret *key)
{
	CLEANUP(secret_free) struct secret volume_key = { 0 };
	int r = trial_check(timings, keyslot);
	double ms;

	if (r < 0)
		return r;
	activity_begin(
		line_printf("trying keyslot %d of %s", keyslot->number, snapshot->device->path)
			.text,
		0);
	return snapshot_unlock(snapshot, keyslot, key, &volume_key, &ms);
}

static bool read_key(const struct key_file *file, struct secret *out)
{
	return (file->packed || *file->found.text) && initramfs_read_key(file, out) == 0;
}

/* A key is often in a file and in an image too, and is tried only once on each keyslot. */
struct trials {
	const struct timings *timings;
	const struct snapshot *snapshot;
	struct tried_key {
		struct secret secret;
		uint32_t opens, fails;
	} keys[KEY_FILES_MAX];
	size_t count;
	uint32_t opened, too_costly; /* by any key */
	struct failure failure;
};

static void trials_free(struct trials *trials)
{
	FOR_EACH (key, trials->keys, trials->count)
		secret_free(&key->secret);
	activity_end();
}

/* NULL if it cannot be read. */
static struct tried_key *take_key(struct trials *trials, const struct key_file *file)
{
	struct tried_key *new = &trials->keys[trials->count++];

	if (!read_key(file, &new->secret))
		return NULL;
	FOR_EACH (known, trials->keys, trials->count - 1)
		if (known->secret.data && secret_equal(&known->secret, &new->secret))
			return known;
	return new;
}

static void try_on(struct trials *trials, struct tried_key *key, const struct keyslot *keyslot)
{
	uint32_t bit = 1U << keyslot->number;
	int r = -EPERM;

	if (!keyslot->bound || (key->opens | key->fails) & bit)
		return;
	if (!(trials->opened & bit))
		r = trial_try_key(trials->timings, trials->snapshot, keyslot, &key->secret);
	if (r == 0)
		key->opens |= bit;
	else if (r == -EPERM)
		key->fails |= bit;
	else
		trials->too_costly |= bit;
	if (r == -EIO)
		failure_keep(&trials->failure, r);
	trials->opened |= key->opens;
}

/* Returns whether the key is known to open none of the keyslots that Linux tries. */
static bool try_as_linux(struct trials *trials, struct tried_key *key, const struct opener *host)
{
	const struct keyslot *order[KEYSLOTS_MAX];
	size_t count = opener_order_tried(host, &trials->snapshot->header, order);
	bool all_fail = true;

	for (size_t i = 0; i < count; i++) {
		try_on(trials, key, order[i]);
		if (key->opens & 1U << order[i]->number)
			return false;
		all_fail &= key->fails >> order[i]->number & 1;
	}
	return all_fail;
}

static void note_keyslots(const struct volume_boot *boot, const struct key_file *file,
			  const struct tried_key *key, struct known_keys *out)
{
	for (int number = 0; number < KEYSLOTS_MAX; number++) {
		if (!(key->opens & 1U << number))
			continue;
		out->of_boot |= 1U << number;
		out->in_image |= (uint32_t)(file->packed != NULL) << number;
		out->reach[number] = key_reach_of(boot, key->secret.data, key->secret.length);
		if (!out->files[number])
			out->files[number] = file;
		if (file->cover &&
		    (!out->exposed[number] || file->cover > out->exposed[number]->cover))
			out->exposed[number] = file;
	}
}

int trial_find_boots_keys(const struct timings *timings, const struct snapshot *snapshot,
			  const struct openers *openers, enum trial_extent extent,
			  struct known_keys *out)
{
	CLEANUP(trials_free) struct trials trials = { timings, snapshot, .count = 0 };
	const struct volume_boot *boot = openers->boot;
	int pinned = boot_pinned_keyslot(boot);

	for (size_t i = 0; i < boot->keys.count; i++) {
		const struct key_file *file = boot->keys.all[i];
		struct tried_key *key = take_key(&trials, file);

		if (key && extent == TRY_NOTHING && pinned >= 0 && !file->packed)
			key->opens = 1U << pinned;
		if (key && extent != TRY_NOTHING && try_as_linux(&trials, key, &openers->host) &&
		    !file->packed)
			out->useless = file;
		FOR_EACH_KEYSLOT (keyslot, &snapshot->header)
			if (key && (extent == TRY_ALL || (extent != TRY_NOTHING && file->cover)))
				try_on(&trials, key, keyslot);
		if (key)
			note_keyslots(boot, file, key, out);
		if (file->cover && !(key && key->opens) &&
		    (!key || extent == TRY_NOTHING || trials.too_costly))
			out->untried = file;
	}
	out->too_costly = trials.too_costly;
	return failure_raise(&trials.failure);
}

uint32_t trial_boot_opens(const struct timings *timings, const struct snapshot *snapshot,
			  const struct volume_boot *boot, uint32_t numbers)
{
	CLEANUP(trials_free) struct trials trials = { timings, snapshot, .count = 0 };

	for (size_t i = 0; numbers && i < boot->keys.count; i++) {
		struct tried_key *key = take_key(&trials, boot->keys.all[i]);

		FOR_EACH_KEYSLOT (keyslot, &snapshot->header)
			if (key && numbers & 1U << keyslot->number)
				try_on(&trials, key, keyslot);
	}
	return trials.opened;
}

const struct key_file *trial_find_key_file(const struct volume_boot *boot, const struct secret *key)
{
	for (size_t i = 0; i < boot->keys.count; i++) {
		CLEANUP(secret_free) struct secret of_boot = { 0 };

		if (read_key(boot->keys.all[i], &of_boot) && secret_equal(&of_boot, key))
			return boot->keys.all[i];
	}
	return NULL;
}
