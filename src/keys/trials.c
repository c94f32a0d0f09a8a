// SPDX-License-Identifier: GPL-2.0-or-later
#include "keys/trials.h"

#include "base/activity.h"
#include "base/units.h"
#include "keys/given.h"
#include "timing/request.h"

/* A header can ask for years of work. This is some minutes of either KDF. */
#define TRIAL_KIB_PASSES_MAX (200.0 * KIB_PER_GIB)
#define TRIAL_ITERATIONS_MAX 200000000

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

int keys_try_on_stronger(struct keys *keys, struct volume *volume, struct key *key,
			 const struct keyslot_cost *cost)
{
	uint32_t stronger = 0;

	FOR_EACH_KEYSLOT (keyslot, volume_header(volume))
		if (keyslot_weaker(cost, &keyslot->kdf) && !keys_opening(keys, keyslot->number))
			stronger |= 1U << keyslot->number;
	return keys_try_on(keys, volume, key, stronger);
}

int keys_try_without_line_end(const struct keys *keys, struct volume *volume, const struct key *key,
			      uint32_t numbers)
{
	CLEANUP(keys_free) struct keys scratch = { .timings = keys->timings, .bound = keys->bound };
	CLEANUP(secret_free) struct secret buffer = { 0 };
	const struct secret *whole = key_bytes(key, &buffer);
	struct given_key cut = { 0 };
	struct key *row;

	if (!whole || !key_line_end_length(whole))
		return -1;
	cut.secret = (struct secret){ whole->data, whole->length - key_line_end_length(whole) };
	row = keys_add(&scratch, &cut, NULL);
	if (!row || keys_try_on(&scratch, volume, row, numbers) < 0)
		return -1;
	return __builtin_ffs((int)row->opens) - 1;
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

int keys_try_as_linux(struct keys *keys, struct volume *volume, const struct keyslot *const *order,
		      size_t count)
{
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

void keys_trust_key_slot(struct keys *keys)
{
	int pinned = boot_pinned_keyslot(keys->boot);

	FOR_EACH_KEY (key, keys)
		if (pinned >= 0 && key->file && !key->is_unseen && !key->file->packed)
			key->opens = 1U << pinned;
}
