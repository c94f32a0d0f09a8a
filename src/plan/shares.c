// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/shares.h"

#include "audit/waits.h"
#include "plan/planner.h"
#include "plan/volumes.h"

#define ROUNDS_MAX 4

static bool is_tunable(const struct change *change)
{
	return change && change->key && !change_is_unattended(change);
}

/* Of the passphrases, the first that was given is taken to be the one in daily use. */
static const struct audited_keyslot *
usual_keyslot(const struct disk *disk, const struct audited_device *stage, enum moment moment)
{
	const struct audited_keyslot *usual = waits_usual_keyslot(stage);

	if (!usual || usual->unattended)
		return usual;
	FOR_EACH_AUDITED (audited, stage) {
		const struct change *change = disk_change(disk, moment, audited->keyslot.number);

		if (audit_opens(audited) && is_tunable(change) && key_looks_typed(change->key))
			return audited;
	}
	return usual;
}

struct usual_wait shares_usual_wait(const struct disk *disk, enum moment moment)
{
	const struct audited_device *first = moment == AFTER ? disk_after(disk) : &disk->now;
	const struct audited_device *stages[] = { first, disk->boot.volume.noauto
								 ? NULL
								 : first->after_grub };
	struct usual_wait wait = { 0 };

	for (int i = 0; i < 2 && stages[i]; i++) {
		const struct audited_keyslot *usual = usual_keyslot(disk, stages[i], moment);
		const struct change *change;

		if (!usual)
			return (struct usual_wait){ .ms = NAN };
		change = disk_change(disk, moment, usual->keyslot.number);
		wait.ms += audit_wait_ms(usual);
		if (usual->unattended && i == 0)
			wait.unattended = usual;
		if (!is_tunable(change) || !usual->passphrase || isnan(usual->own.ms))
			continue;
		wait.tunable_ms += usual->own.ms;
		wait.changes |= change->effect.writes;
		if (!wait.own_ms)
			wait.own_ms = usual->own.ms;
	}
	return wait;
}

double shares_boot_ms(const struct plan *plan, enum moment moment)
{
	double ms = 0;

	FOR_EACH_DISK (disk, plan)
		if (shares_count_disk(disk))
			ms += shares_usual_wait(disk, moment).ms;
	return ms;
}

static bool has_share(const struct disk *disk)
{
	return disk_is_usable(disk) && shares_count_disk(disk) && !disk->share_is_final &&
	       shares_usual_wait(disk, AFTER).own_ms > 0;
}

/* The target that would use up what the final shares and the other keyslots leave. */
static double equal_share_ms(const struct plan *plan)
{
	double left_ms = plan->spec->goal.total_target_ms, weight = 0;

	FOR_EACH_DISK (disk, plan) {
		struct usual_wait wait = shares_usual_wait(disk, AFTER);

		if (shares_count_disk(disk) && !isnan(wait.ms))
			left_ms -= wait.ms;
		if (!has_share(disk))
			continue;
		left_ms += wait.tunable_ms;
		/* A passphrase that is typed for GRUB and again for Linux counts more than once. */
		weight += wait.tunable_ms / wait.own_ms;
	}
	return weight > 0 ? fmax(left_ms / weight, 1) : NAN;
}

static void plan_for(struct disk *disk, double share_ms)
{
	disk->share_ms = share_ms;
	if (failure_keep(&disk->failure, disk_open(disk)) == 0)
		failure_keep(&disk->failure, planner_plan(disk));
}

/* A volume that keeps its keyslot drops out, and the others share the rest. Returns the share. */
static double share_equally(struct plan *plan)
{
	double share_ms = plan->spec->goal.total_target_ms / (double)plan->disk_count;
	bool any_dropped = true;

	for (int round = 0; any_dropped && round < ROUNDS_MAX; round++) {
		if (!isnan(equal_share_ms(plan)))
			share_ms = equal_share_ms(plan);
		any_dropped = false;
		FOR_EACH_DISK (disk, plan) {
			if (!has_share(disk))
				continue;
			plan_for(disk, share_ms);
			disk->share_is_final = !shares_usual_wait(disk, AFTER).changes;
			any_dropped |= disk->share_is_final;
		}
	}
	return share_ms;
}

void shares_plan(struct plan *plan)
{
	double share_ms = plan->spec->goal.total_target_ms ? share_equally(plan) : 0;

	FOR_EACH_DISK (disk, plan)
		if (disk_is_usable(disk) && !disk->share_ms)
			plan_for(disk, share_ms);
	/* Whole passes would round every volume the same way, so each makes up for those before. */
	FOR_EACH_DISK (disk, plan) {
		if (share_ms && has_share(disk))
			plan_for(disk, equal_share_ms(plan));
		disk->share_is_final = true;
	}
}
