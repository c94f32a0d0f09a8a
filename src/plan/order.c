// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/order.h"

/* A difference that nobody notices, and that estimates cannot tell. */
#define NOTICEABLE_MS 10

/*
 * An interrupted write comes before all else. GRUB knows no priority, so its keyslots come next. A
 * random key's costs nothing to try, and so should not wait behind the others.
 */
static int compare_changes(const void *first, const void *second)
{
	const struct change *a = first, *b = second;

	if (a->own.resumed != b->own.resumed)
		return b->own.resumed - a->own.resumed;
	if (a->opener != b->opener)
		return (int)b->opener->kind - (int)a->opener->kind;
	if (a->as_random != b->as_random)
		return a->as_random ? -1 : 1;
	return (int)a->place - (int)b->place;
}

static double linux_ms(const struct disk *disk, const struct change *change)
{
	const struct audited_keyslot *in_linux = audit_in_linux(&disk->now, change->old.number);

	return in_linux ? in_linux->own.ms : NAN;
}

/* Whether Linux reaches the keyslot by trying keys, and it is or may be the boot's own. */
static bool is_unattended(const struct disk *disk, const struct change *change)
{
	const struct audited_keyslot *in_linux = audit_in_linux(&disk->now, change->old.number);
	bool may_be_boots = change_takes_passphrase(disk, change) && !change->key &&
			    keys_lack_boots(&disk->keys);

	return in_linux && (in_linux->unattended || may_be_boots) && in_linux->tried &&
	       !in_linux->direct;
}

/* A keyslot with a key and a lower number may be one that an interrupted upgrade has done. */
static bool would_overtake(const struct disk *disk, const struct change *other,
			   const struct change *change, double tolerance)
{
	return !other->effect.writes && other->place > change->place &&
	       (!other->key || other->old.number > change->old.number) &&
	       !(linux_ms(disk, other) <= tolerance * change->result.predicted_ms);
}

/* A keyslot that does not fit ends the search, and this disk may meet a smaller machine. */
static bool would_block_elsewhere(const struct disk *disk, const struct change *other,
				  const struct change *change)
{
	return goal_portable_kib(&disk->spec->goal, &disk->boot, &change->old.kdf) &&
	       !other->effect.writes && other->place > change->place &&
	       other->old.kdf.cost.memory_kib > change->cost.cost.memory_kib;
}

static enum priority choose_priority(const struct disk *disk, const struct change *change,
				     double tolerance)
{
	bool has_others = false, has_unattended = false, is_overtaken = false, yields = false;
	bool is_blocked = false;

	FOR_EACH_CHANGE (other, disk) {
		if (other == change || !other->old.bound ||
		    other->old.priority == PRIORITY_IGNORE || other->effect.number < 0)
			continue;
		has_others = true;
		has_unattended |= is_unattended(disk, other) ||
				  (!other->key && keys_may_lack_boots(&disk->keys));
		yields |= is_unattended(disk, other) &&
			  (other->effect.writes || other->old.priority != PRIORITY_PREFER);
		is_overtaken |= would_overtake(disk, other, change, tolerance);
		is_blocked |= would_block_elsewhere(disk, other, change);
	}
	/* A keyslot that only gets its mark stays in its place. */
	if (!has_others || keyslot_same_cost(&change->cost, &change->old.kdf))
		return change->priority;
	if (change_is_unattended(change) || change->as_random || is_blocked)
		return PRIORITY_PREFER;
	if (yields)
		return PRIORITY_NORMAL;
	if (is_overtaken && !has_unattended && !isnan(linux_ms(disk, change)))
		return PRIORITY_PREFER;
	return change->priority;
}

static void hold_back(struct disk *disk, const struct hold *hold)
{
	FOR_EACH_CHANGE (change, disk) {
		if (!hold->extent || !change->effect.writes || change->own.resumed ||
		    change->as_random)
			continue;
		if (change_is_unattended(change) && !change->is_by_policy) {
			change_reset(disk, change);
		} else if (hold->extent == HOLD_THOSE_AHEAD &&
			   hold->ahead & 1U << change->old.number) {
			change_reset(disk, change);
			change->remark = line_printf(
				"It is tried before keyslot %d, whose unattended unlock would get "
				"slower. If the boot uses that keyslot, add key-slot=%d to its "
				"line in the crypttab, and run this again.",
				hold->slowed, hold->slowed);
		}
	}
}

void order_changes(struct disk *disk, const struct hold *hold)
{
	double tolerance = disk->spec->goal.cost.tolerance;

	hold_back(disk, hold);
	FOR_EACH_CHANGE (change, disk)
		change->place = (size_t)(audit_keyslot(&disk->now, change->old.number) -
					 disk->now.keyslots);
	if (disk->changes)
		qsort(disk->changes, disk->change_count, sizeof(*disk->changes), compare_changes);
	FOR_EACH_CHANGE (change, disk) {
		if (!change->effect.writes || disk_start(disk)->version == 1 ||
		    change->priority == PRIORITY_IGNORE)
			continue;
		/* The order that chose a journal's priority is gone. The guards judge it anew. */
		if (change->own.resumed) {
			if (disk->journal.new.priority != PRIORITY_IGNORE)
				change->priority = disk->journal.new.priority;
			continue;
		}
		change->priority = choose_priority(disk, change, tolerance);
		change->priority_source = PRIORITY_OF_ORDER;
	}
}

double order_added_ms(const struct disk *disk, const struct change *change)
{
	return audit_wait_ms(audit_in_linux(disk_after(disk), change->effect.number)) -
	       audit_wait_ms(audit_in_linux(&disk->now, change->old.number));
}

/* A bit for each keyslot that gets a new cost, and that Linux tries before this one afterwards. */
static uint32_t find_ahead(const struct disk *disk, const struct change *change)
{
	const struct audited_device *after = disk_after(disk);
	uint32_t numbers = 0;

	FOR_EACH_CHANGE (other, disk)
		if (other->effect.writes && !other->as_random &&
		    audit_in_linux(after, other->effect.number) <
			    audit_in_linux(after, change->effect.number))
			numbers |= 1U << other->old.number;
	return numbers;
}

/* Without times, any costlier keyslot ahead of it is taken to slow it. */
static bool is_slowed(const struct disk *disk, const struct change *change)
{
	double added_ms = order_added_ms(disk, change);

	if (isnan(added_ms))
		return find_ahead(disk, change);
	return added_ms > NOTICEABLE_MS;
}

const struct change *order_find_slowed(const struct disk *disk)
{
	FOR_EACH_CHANGE (change, disk)
		if (is_unattended(disk, change) && change->effect.number >= 0 &&
		    !change->is_by_policy && is_slowed(disk, change))
			return change;
	return NULL;
}

bool order_hold_more(const struct disk *disk, struct hold *hold)
{
	const struct change *slowed = order_find_slowed(disk);

	/* Somebody attends a boot through GRUB, so a longer wait after it is only pointed out. */
	if (!slowed || hold->extent == (disk->openers.by_grub ? HOLD_KEY_FILES : HOLD_THOSE_AHEAD))
		return false;
	*hold = (struct hold){ hold->extent + 1, slowed->old.number, find_ahead(disk, slowed) };
	return true;
}
