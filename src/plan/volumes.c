// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/volumes.h"

#include "audit/inventory.h"
#include "base/array.h"
#include "luks/backups.h"
#include "luks/conversion.h"
#include "plan/guards.h"

static int add_disk(struct plan *plan, const struct listed_volume *listed, bool is_left_out)
{
	struct disk *disk;

	FOR_EACH_DISK (other, plan)
		if (!listed->failure.code && file_id_equal(other->header_id, listed->header_id))
			return 0;
	disk = ARRAY_APPEND(plan->disks, plan->disk_count);
	if (!disk)
		return -ENOMEM;
	disk->plan = plan;
	disk->spec = plan->spec;
	disk->header_id = listed->header_id;
	disk->boot = listed->boot;
	disk->absent = listed->absent;
	disk->is_left_out = is_left_out;
	disk->failure = listed->failure;
	disk->volume.device = (struct device)DEVICE_CLOSED;
	disk->journal.token = disk->authorising = -1;
	return 0;
}

int volumes_find(struct plan *plan, bool with_others)
{
	const struct write_spec *spec = plan->spec;
	const struct system *system = spec->timing.system;
	CLEANUP(inventory_free) struct inventory named = { 0 };
	CLEANUP(inventory_free) struct inventory all = { 0 };
	bool needs_all = !spec->operands.count;
	int r = 0;

	for (size_t i = 0; r == 0 && i < spec->operands.count; i++) {
		const char *name = spec->operands.names[i];

		r = inventory_add(&named, locate_operand, system, name, spec->header);
		needs_all |= with_others && inventory_is_of_system(system, name, spec->header);
	}
	if (r == 0 && needs_all)
		r = inventory_add_system(&all, system);
	for (size_t i = 0; r == 0 && i < named.count; i++)
		r = add_disk(plan, &named.volumes[i], false);
	for (size_t i = 0; r == 0 && i < all.count; i++)
		r = add_disk(plan, &all.volumes[i], named.count > 0);
	if (!named.count)
		plan->gap = all.gap;
	return r;
}

static int open_device(struct disk *disk, const char *path, enum device_use use)
{
	struct plan *plan = disk->plan;
	int r;

	if (plan->open)
		volume_close(&plan->open->volume);
	plan->open = disk;
	r = device_open(path, use, &disk->volume.device);
	if (r < 0 || use != DEVICE_WRITE)
		return r;
	/* An interrupted run may have left writes in the cache, and this run will rely on them. */
	return device_sync(&disk->volume.device);
}

int disk_read(struct disk *disk)
{
	const struct write_spec *spec = disk->spec;
	struct volume *volume = &disk->volume;
	/* The device is opened as for the write, so that a read-only or busy one shows now. */
	int r = open_device(disk, disk->boot.location.header_path.text,
			    spec->dry_run || disk->is_left_out ? DEVICE_REHEARSE : DEVICE_WRITE);

	if (r == 0 && spec->backup_directory && spec->goal.rules.converts_luks1 &&
	    conversion_find_backup(&volume->device, spec->backup_directory, &disk->restore_from))
		r = open_device(disk, disk->restore_from.text, DEVICE_REHEARSE);
	if (r == 0)
		r = conversion_take_snapshot(&volume->device, &volume->snapshot);
	if (r < 0)
		return r;
	disk->found = header_copy(volume_header(volume));
	boot_describe(spec->timing.system, disk->boot.location, &disk->found, &disk->boot);
	disk_take_consent(disk, &spec->consent);
	r = keys_begin(&disk->boot, &disk->plan->timings, &disk->found, &disk->keys);
	if (r == 0)
		r = guard_volume(&disk->found, &disk->boot);
	if (r == 0 && spec->backup_file)
		r = path_printf(&disk->backup, "%s", spec->backup_file);
	if (r < 0)
		return r;
	return journal_read(&disk->found, &disk->journal);
}

int disk_reread(struct disk *disk)
{
	const char *path = disk->boot.location.header_path.text;
	int r;

	if (*disk->restore_from.text && !disk->was_restored)
		path = disk->restore_from.text;
	r = open_device(disk, path, DEVICE_REHEARSE);
	if (r < 0)
		return r;
	return snapshot_take(&disk->volume.device, &disk->volume.snapshot);
}

static int check_as_found(struct disk *disk)
{
	if (header_equal(volume_header(&disk->volume), &disk->found))
		return 0;
	volume_close(&disk->volume);
	return fail(-EBUSY, "another program changed the header of %s since the plan was made",
		    disk_path(disk));
}

int disk_open(struct disk *disk)
{
	int r;

	if (disk->volume.snapshot.context)
		return 0;
	r = disk_reread(disk);
	if (r < 0)
		return r;
	return check_as_found(disk);
}

int disk_open_to_write(struct disk *disk, int (*restore)(struct disk *disk))
{
	struct volume *volume = &disk->volume;
	int r;

	if (volume->snapshot.context && volume->device.is_writable)
		return 0;
	r = open_device(disk, disk->boot.location.header_path.text, DEVICE_WRITE);
	if (r == 0 && *disk->restore_from.text)
		r = restore(disk);
	if (r == 0)
		r = snapshot_take(&volume->device, &volume->snapshot);
	if (r < 0)
		return r;
	return check_as_found(disk);
}

int disk_check_backup(const struct disk *disk)
{
	/* A removal leaves no journal, but a crash may have wiped its keyslot. */
	const struct journal removal = { .token = -1,
					 .is_retune = true,
					 .old.number = disk->consent.keyslot };
	const struct journal *unfinished = NULL;

	/* A directory can always take a fresh backup, and a conversion needs this very header. */
	if (disk->journal.token >= 0 && !disk->spec->backup_directory)
		unfinished = &disk->journal;
	if (disk_removes(disk))
		unfinished = &removal;
	return backups_check(&disk->volume.snapshot, disk->backup.text, unfinished);
}

void disk_take_consent(struct disk *disk, const struct consent *consent)
{
	disk->consent = *consent;
	disk->openers = openers_resolve(&disk->boot, consent->opener, &disk->plan->timings);
}

int disk_ask(struct disk *disk, const struct question *question)
{
	struct consent answered = disk->consent;
	int r = disk->spec->dialog.ask(question, &answered);

	disk_take_consent(disk, &answered);
	return r;
}
