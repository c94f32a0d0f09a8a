// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/plan.h"

#include "luks/guessing.h"
#include "luks/random_key.h"

/* The syncs and the wiping of a change. */
#define WRITE_OVERHEAD_MS 400

int plan_begin(const struct write_spec *spec, struct plan *out)
{
	out->spec = spec;
	secret_protect_process();
	return timings_open(&spec->timing, &out->timings);
}

void plan_free(struct plan *plan)
{
	FOR_EACH_DISK (disk, plan) {
		volume_close(&disk->volume);
		header_free(&disk->found);
		header_free(&disk->converted);
		audited_device_free(&disk->now);
		audited_device_free(&disk->after);
		free(disk->changes);
	}
	free(plan->disks);
	FOR_EACH (key, plan->keys, plan->key_count)
		secret_free(&key->secret);
	free(plan->keys);
	timings_close(&plan->timings);
}

static double derivation_ms(const struct audited_device *device, int number)
{
	const struct audited_keyslot *in_linux = audit_in_linux(device, number);

	if (in_linux && !isnan(in_linux->own.ms))
		return in_linux->own.ms;
	return audit_keyslot(device, number)->own.ms;
}

double plan_writing_ms(const struct plan *plan)
{
	double ms = 0;

	FOR_EACH_DISK (disk, plan) {
		FOR_EACH_CHANGE (change, disk) {
			double old_ms, new_ms;

			if (!disk_is_usable(disk) || !change->effect.writes)
				continue;
			old_ms = derivation_ms(&disk->now, change->old.number);
			new_ms = derivation_ms(&disk->after, change->effect.number);
			/* The old keyslot is opened, and the other two are written and opened. */
			ms += old_ms + 2 * fmin(old_ms, new_ms) + 2 * new_ms + WRITE_OVERHEAD_MS;
		}
	}
	return ms;
}

bool keyslot_is_presumed_random(const struct disk *disk, const struct keyslot *keyslot)
{
	return keyslot->is_marked_random ||
	       (keyslot->number >= 0 && opener_keyslot_holder(&disk->boot, &disk->found, keyslot));
}

struct key key_describe(const struct disk *disk, const struct secret *secret)
{
	return (struct key){ .origin = KEY_HELD,
			     .length = secret->length,
			     .most_bits = guessing_most_bits(secret),
			     .reach = key_reach_of(&disk->boot, secret->data, secret->length),
			     .is_text = key_is_text(secret->data, secret->length),
			     .looks_random = !random_key_doubt(secret),
			     .is_binary = random_key_is_binary(secret) };
}

void change_hold(const struct disk *disk, struct change *change, struct holding holding)
{
	const struct keyslot *reference = holding_reference(&holding, &disk->found);

	change->holding = holding;
	change->old = reference ? *reference : (struct keyslot){ .number = -1 };
	change->opener = openers_for_key(&disk->openers, change->key.reach);
	change->priority = holding.priority;
	change->priority_source = holding.resumed ? PRIORITY_OF_JOURNAL : PRIORITY_OF_KEYSLOT;
	if (disk->consent.has_priority) {
		change->priority = disk->consent.priority;
		change->priority_source = PRIORITY_OF_USER;
	}
	change->effect = (struct effect){ .spare = -1, .number = change->old.number };
	change->measured_ms = NAN;
}

bool disk_writes_keyslots(const struct disk *disk)
{
	FOR_EACH_CHANGE (change, disk)
		if (change->effect.writes)
			return true;
	return false;
}

bool disk_has_unseen_key(const struct disk *disk)
{
	FOR_EACH_CHANGE (change, disk)
		if (change->key.is_unattended)
			return false;
	return disk->boot.volume.key.elsewhere || *disk->boot.volume.key.path.text;
}

struct change *disk_change(const struct disk *disk, enum moment moment, int number)
{
	FOR_EACH_CHANGE (change, disk)
		if (number >= 0 &&
		    number == (moment == NOW ? change->old.number : change->effect.number))
			return change;
	return NULL;
}

void disk_leave_as_found(struct disk *disk)
{
	FOR_EACH_CHANGE (change, disk) {
		const struct holding holding = holding_of(&change->old);

		*change = (struct change){ .key = change->key,
					   .untried = change->untried,
					   .takes_passphrase = change->takes_passphrase,
					   .cost = change->old.kdf,
					   .as_random = change->old.is_marked_random &&
							!change->takes_passphrase };
		change_hold(disk, change, holding);
	}
	audited_device_free(&disk->after);
}

static uint32_t findings_after(const struct disk *disk, const struct change *change)
{
	if (change->effect.number < 0)
		return 0;
	return audit_findings_about(disk_after(disk), change->effect.number);
}

bool change_remains_weak(const struct disk *disk, const struct change *change)
{
	return findings_after(disk, change) & WEAK_FINDINGS;
}

bool change_remains_outside(const struct disk *disk, const struct change *change)
{
	return disk->spec->goal.policy.path && findings_after(disk, change) & POLICY_FINDINGS;
}

uint32_t change_overtakers(const struct disk *disk, const struct change *change,
			   const struct header *after)
{
	if (!change->holding.opened)
		return 0;
	return opener_tries_before(change->opener, after, 1U << change->effect.number) &
	       ~opener_tries_before(change->opener, &disk->found, change->holding.opened) &
	       ~change->effect.removed;
}
