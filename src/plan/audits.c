// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/audits.h"

#include "audit/auditor.h"

struct clock {
	const struct disk *disk;
	const struct header *header;
	enum moment moment;
};

/* The time that a trial of the keyslot took, if a boot would see the same. Otherwise NAN. */
static double seen_ms(const struct disk *disk, const struct keyslot *keyslot)
{
	const struct keyslot *found = header_keyslot(&disk->found, keyslot->number);

	if (disk->spec->goal.rules.audits_all ||
	    !timings_are_of_this_machine(&disk->plan->timings) || !disk->change_count ||
	    disk->changes->result.disturbance & ~(unsigned int)DISTURBED_BY_SPREAD || !found ||
	    !keyslot_is(keyslot, found->number, &found->salt))
		return NAN;
	return disk->keys.ms[keyslot->number] ?: NAN;
}

/* A cost that stays has the time that it had, and a new one has that of its calibration. */
static double known_ms(const struct clock *clock, const struct keyslot *keyslot)
{
	enum opener_kind opener = clock->disk->plan->timings.spec.opener;
	const struct change *change = disk_change(clock->disk, clock->moment, keyslot->number);
	const struct keyslot *old = change ? &change->old : keyslot;
	const struct audited_device *now = audit_stage(&clock->disk->now, opener);
	const struct audited_keyslot *before = audit_keyslot(now, old->number);
	bool keeps_cost = keyslot_same_cost(&old->kdf, &keyslot->kdf);

	if (clock->moment == AFTER && keeps_cost && before && now->opener.kind == opener &&
	    !isnan(before->own.ms))
		return before->own.ms;
	if (change && change->result.cell.kdf && change->opener->kind == opener &&
	    !isnan(change->result.predicted_ms)) {
		const struct keyslot_cost calibrated = result_keyslot_cost(&change->result);

		if (keyslot_same_cost(&calibrated, &keyslot->kdf))
			return change->result.predicted_ms;
	}
	return seen_ms(clock->disk, keeps_cost ? old : keyslot);
}

/* A change that nobody sees needs only the times that bear on its key's wait. */
static bool is_worth_measuring(const struct clock *clock, int number)
{
	const struct goal *goal = &clock->disk->spec->goal;
	const struct change *change = clock->disk->changes;
	uint32_t own = change ? change->own.opened : 0;

	if (audits_time_all(goal) ||
	    (change && clock->disk->consent.attended && change->effect.writes))
		return true;
	if (number < 0 || !change || !change->key ||
	    change->opener->kind != clock->disk->plan->timings.spec.opener ||
	    !(clock->moment == AFTER || change->effect.writes))
		return false;
	if (clock->moment == AFTER)
		own = 1U << change->effect.number;
	if (own & 1U << number)
		return clock->moment == NOW ||
		       change_overtakers(clock->disk, change, clock->header);
	return opener_tries_before(change->opener, clock->header, own) & 1U << number;
}

static int time_keyslot(void *context, const struct keyslot *keyslot, struct estimate *out)
{
	const struct clock *clock = context;

	out->ms = keyslot->number < 0 ? NAN : known_ms(clock, keyslot);
	if (!isnan(out->ms) || !is_worth_measuring(clock, keyslot->number))
		return 0;
	return estimate_keyslot(&clock->disk->plan->timings, keyslot, out);
}

static int take(struct clock *clock, struct audited_device *out)
{
	const struct disk *disk = clock->disk;
	const struct goal *goal = &disk->spec->goal;
	const struct auditor auditor = { goal, &disk->plan->timings, { time_keyslot, clock } };

	audited_device_free(out);
	out->openers = disk->openers;
	out->keys.table = &disk->keys;
	out->in_use = disk->obstacle == OBSTACLE_IN_USE;
	FOR_EACH_KEYSLOT (keyslot, clock->header) {
		const struct change *change = disk_change(disk, clock->moment, keyslot->number);
		const struct key *key = keys_opening(&disk->keys, keyslot->number);

		if (change && clock->moment == AFTER)
			key = change->key;
		if (key && (key->is_unattended || !goal->rules.audits_all))
			out->keys.of[keyslot->number] = key;
		if (change && change_takes_passphrase(disk, change))
			out->keys.chosen |= 1U << keyslot->number;
		/* LUKS1 cannot hold the mark. */
		if (change && clock->moment == AFTER && change->as_random)
			out->keys.random |= 1U << keyslot->number;
	}
	return auditor_judge(&auditor, clock->header, out);
}

int audits_now(struct disk *disk)
{
	return take(&(struct clock){ disk, &disk->found, NOW }, &disk->now);
}

int audits_after(struct disk *disk, const struct header *header)
{
	return take(&(struct clock){ disk, header, AFTER }, &disk->after);
}
