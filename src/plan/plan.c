// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/plan.h"

#include "base/array.h"
#include "luks/token.h"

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
		keys_free(&disk->keys);
		header_free(&disk->found);
		header_free(&disk->converted);
		audited_device_free(&disk->now);
		audited_device_free(&disk->after);
		free(disk->changes);
	}
	free(plan->disks);
	for (size_t i = 0; i < plan->given_count; i++)
		secret_free(&plan->given[i].secret);
	timings_close(&plan->timings);
}

int disk_raise_failure(const struct disk *disk)
{
	const struct failure *failure = &disk->failure;

	if (failure_raise(failure) == 0 || disk->plan->disk_count == 1 ||
	    strstr(failure->message, disk_path(disk)))
		return failure->code;
	return fail_in(failure->code, "%s", disk_path(disk));
}

int plan_failure(const struct plan *plan)
{
	FOR_EACH_DISK (disk, plan)
		if (disk->failure.code && !disk->is_left_out)
			return disk_raise_failure(disk);
	return 0;
}

size_t plan_write_count(const struct plan *plan)
{
	size_t count = 0;

	FOR_EACH_DISK (disk, plan)
		if (disk_writes(disk))
			count++;
	return count;
}

static double derivation_ms(const struct audited_device *device, int number)
{
	const struct audited_keyslot *in_linux = audit_in_linux(device, number);

	if (number < 0)
		return 0;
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

struct own_keyslots own_keyslot(const struct keyslot *keyslot)
{
	return (struct own_keyslots){ .keyslot = keyslot->number,
				      .spare = -1,
				      .opened = 1U << keyslot->number,
				      .number = keyslot->number,
				      .priority = keyslot->priority };
}

const struct keyslot *own_reference(const struct own_keyslots *own, const struct header *header)
{
	if (own->keyslot >= 0 && own->opened & 1U << own->keyslot)
		return header_keyslot(header, own->keyslot);
	return header_keyslot(header, own->spare);
}

bool keyslot_takes_passphrase(const struct disk *disk, const struct keyslot *keyslot,
			      const struct key *key)
{
	if (keyslot->number < 0)
		return false;
	if (keyslot->is_marked_random || opener_keyslot_manager(&disk->boot, &disk->found, keyslot))
		return key && key->why_not_random;
	return token_leaves_passphrase(&disk->found, keyslot);
}

struct change *disk_add_change(struct disk *disk, enum operation operation, struct key *key,
			       struct own_keyslots own)
{
	struct change *change = ARRAY_APPEND(disk->changes, disk->change_count);

	if (!change)
		return NULL;
	*change = (struct change){ operation, key, .own = own };
	change_reset(disk, change);
	return change;
}

void change_reset(const struct disk *disk, struct change *change)
{
	change_take_keyslots(disk, change, change->own);
	change->opener =
		openers_for_key(&disk->openers, change->key ? change->key->form : KEY_PASSPHRASE);
	change->cost = change->old.kdf;
	change->as_random = change->old.is_marked_random && !change_takes_passphrase(disk, change);
	change->is_by_policy = false;
	change->remark = (struct line){ "" };
	change->remark_option = NULL;
	change->result.stronger = (struct stronger){ 0 };
}

void change_take_keyslots(const struct disk *disk, struct change *change, struct own_keyslots own)
{
	const struct keyslot *reference = own_reference(&own, &disk->found);

	change->own = own;
	change->old = reference ? *reference : (struct keyslot){ .number = -1 };
	change->priority = own.priority;
	change->priority_source = own.resumed ? PRIORITY_OF_JOURNAL : PRIORITY_OF_KEYSLOT;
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
		*change = (struct change){ change->operation, change->key, change->ended,
					   .own = change->own };
		change_reset(disk, change);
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
	if (!change->own.opened)
		return 0;
	return opener_tries_before(change->opener, after, 1U << change->effect.number) &
	       ~opener_tries_before(change->opener, &disk->found, change->own.opened) &
	       ~change->effect.removed;
}
