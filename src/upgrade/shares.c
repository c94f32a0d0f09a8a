// SPDX-License-Identifier: GPL-2.0-or-later
#include "upgrade/shares.h"

#include "upgrade/planner.h"

#define ROUNDS_MAX 4

double shares_boot_ms(const struct upgrade *upgrade, bool after)
{
	double ms = 0;

	FOR_EACH_DISK (disk, upgrade)
		if (disk_is_at_boot(disk))
			ms += after ? disk->wait_after.ms : disk->wait_now.ms;
	return ms;
}

static bool has_share(const struct disk *disk)
{
	return disk_is_usable(disk) && disk_is_at_boot(disk) && !disk->is_settled &&
	       disk->wait_after.own_ms > 0;
}

/* A passphrase that is typed for GRUB and again for Linux counts more than once. */
static double weight_of(const struct disk *disk)
{
	return disk->wait_after.tunable_ms / disk->wait_after.own_ms;
}

/* The target that would use up what the settled volumes and the other keyslots leave. */
static double equal_share_ms(const struct upgrade *upgrade)
{
	double left_ms = upgrade->spec->total_target_ms, weight = 0;

	FOR_EACH_DISK (disk, upgrade) {
		if (disk_is_at_boot(disk) && !isnan(disk->wait_after.ms))
			left_ms -= disk->wait_after.ms;
		if (has_share(disk)) {
			left_ms += disk->wait_after.tunable_ms;
			weight += weight_of(disk);
		}
	}
	return weight > 0 ? fmax(left_ms / weight, 1) : NAN;
}

static void plan_for(struct upgrade *upgrade, struct disk *disk, double target_ms)
{
	disk->target_ms = target_ms;
	planner_plan(upgrade, disk);
}

/* A volume that keeps its keyslot drops out, and the others share the rest. Returns the share. */
static double share_equally(struct upgrade *upgrade)
{
	double share_ms = upgrade->spec->total_target_ms / (double)upgrade->disk_count;
	bool any_dropped = true;

	for (int round = 0; any_dropped && round < ROUNDS_MAX; round++) {
		double next_ms = equal_share_ms(upgrade);

		share_ms = isnan(next_ms) ? share_ms : next_ms;
		any_dropped = false;
		FOR_EACH_DISK (disk, upgrade) {
			if (!has_share(disk))
				continue;
			plan_for(upgrade, disk, share_ms);
			disk->is_settled = !disk->wait_after.changes;
			any_dropped |= disk->is_settled;
		}
	}
	return share_ms;
}

static void share_total(struct upgrade *upgrade)
{
	double share_ms = share_equally(upgrade);

	FOR_EACH_DISK (disk, upgrade)
		if (disk_is_usable(disk) && !disk->target_ms)
			plan_for(upgrade, disk, share_ms);
	/* Whole passes would round every volume the same way, so each makes up for those before. */
	FOR_EACH_DISK (disk, upgrade) {
		if (has_share(disk))
			plan_for(upgrade, disk, equal_share_ms(upgrade));
		disk->is_settled = true;
	}
}

/* A conversion is worth its risk only for a keyslot that then changes. */
static void drop_needless_conversion(struct disk *disk)
{
	if (!disk_converts(disk) || (disk_is_usable(disk) && disk_changes_keyslots(disk)))
		return;
	header_free(&disk->converted);
	disk->converted.version = 0;
	disk->obstacle = OBSTACLE_NO_GAIN;
	disk->obstacle_text = line_printf("none of its keyslots would change");
}

void shares_plan_all(struct upgrade *upgrade)
{
	if (upgrade->spec->total_target_ms)
		share_total(upgrade);
	FOR_EACH_DISK (disk, upgrade) {
		if (disk_is_usable(disk) && !upgrade->spec->total_target_ms)
			planner_plan(upgrade, disk);
		drop_needless_conversion(disk);
	}
}
