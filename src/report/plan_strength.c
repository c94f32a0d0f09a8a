// SPDX-License-Identifier: GPL-2.0-or-later
/* What a volume's changes do to an attacker, and to the memory that an unlock needs. */
#include "audit/attack.h"
#include "base/units.h"
#include "report/plan.h"
#include "report/strength.h"

/* The most KDF memory that a key meets afterwards, of those keys that meet more than now; or 0. */
static uint64_t risen_memory_kib(const struct disk *disk, enum opener_kind opener)
{
	const struct audited_device *now = audit_stage(&disk->now, opener);
	const struct audited_device *after = audit_stage(disk_after(disk), opener);
	uint64_t risen_kib = 0;

	FOR_EACH_AUDITED (audited, after) {
		const struct change *change = disk_change(disk, AFTER, audited->keyslot.number);
		const struct audited_keyslot *before =
			audit_keyslot(now, change ? change->old.number : audited->keyslot.number);
		uint64_t kib = audit_memory_on_the_way_kib(after, audited);

		/* An added key is compared with the key that was tried first so far. */
		if (!before && now->keyslot_count)
			before = now->keyslots;
		if (!before || kib > audit_memory_on_the_way_kib(now, before))
			risen_kib = MAX(risen_kib, kib);
	}
	return risen_kib;
}

static void write_memory(FILE *out, const struct disk *disk)
{
	uint64_t kib =
		MAX(risen_memory_kib(disk, OPENER_GRUB), risen_memory_kib(disk, OPENER_HOST));
	struct line others = { "" };

	if (disk->boot.opened_at_once > 1)
		others = line_printf(
			". With libcryptsetup 2.8.0 or 2.8.1, the boot may open its %zu "
			"volumes at once, and then needs the memory of all.",
			disk->boot.opened_at_once);
	if (kib)
		ROW(out, "needs", "%s of free memory to unlock, which is more than before%s",
		    format_size(kdf_unlock_kib(kib)).text, others.text);
}

static void write_attack_on_keyslot(FILE *out, const struct disk *disk, const struct change *change)
{
	const struct keyslot *old = change_replaced(change);
	const struct keyslot *weakest = attack_weakest(disk_after(disk));
	struct label whose = { "" };

	if (!change->key || !change->effect.derives || change->as_random)
		return;
	if (weakest && keyslot_is_cheaper(&weakest->kdf, &change->cost))
		whose = label_printf(", for keyslot %d alone", change->effect.number);
	strength_write(out, old ? &old->kdf : NULL, &change->cost, whose.text);
}

/* The guard against weakening goes by the ceiling, which is often higher at the larger size. */
static const char *way_to_stronger(const struct disk *disk, const struct change *change)
{
	const struct cell *cell = &change->result.cell;
	const struct keyslot *old = change_replaced(change);
	struct keyslot_cost larger = change->cost;

	larger.cost = change->result.stronger.cost;
	if (disk->consent.weak || (cell->default_target && !isnan(cell->target_ms)) ||
	    !keyslot_weaker(&larger, &change->cost))
		return "";
	if ((old && keyslot_weaker(&larger, &old->kdf)) ||
	    (!disk->spec->dry_run && !disk->consent.attended))
		return ". That takes --allow-weak, since a much larger card would guess faster.";
	return disk->spec->dry_run ? "" : ". To take that, answer no and run this again.";
}

static bool is_held_to_portable_size(const struct disk *disk, const struct change *change)
{
	return disk->spec->goal.rules.is_minimum && change->effect.derives &&
	       change->cost.family != KDF_PBKDF2 &&
	       change->cost.cost.memory_kib ==
		       goal_portable_kib(&disk->spec->goal, &disk->boot, &change->old.kdf);
}

/* One keyslot speaks for the volume. */
static void write_stronger(FILE *out, const struct disk *disk)
{
	bool is_held = false;

	FOR_EACH_CHANGE (change, disk) {
		is_held |= is_held_to_portable_size(disk, change);
		if (!change->result.stronger.factor)
			continue;
		ROW(out, "stronger", "%s%s%s",
		    strength_describe_stronger(&change->result, false).text,
		    disk->boot.named ? " in the same wait" : ", if the disk never moves",
		    way_to_stronger(disk, change));
		return;
	}
	if (is_held)
		ROW(out, "memory", "kept low for smaller machines; for this one, use --mem auto");
}

void plan_write_strength(FILE *out, const struct disk *disk, enum grouping grouping)
{
	if (grouping == BY_VOLUME)
		strength_write_volume(out, &disk->now, disk_after(disk));
	else
		FOR_EACH_CHANGE (change, disk)
			write_attack_on_keyslot(out, disk, change);
	write_memory(out, disk);
	write_stronger(out, disk);
}
