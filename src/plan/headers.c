// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/headers.h"

#include <libgen.h>

#include "luks/backups.h"
#include "luks/conversion.h"
#include "luks/room.h"
#include "plan/audits.h"
#include "plan/guards.h"
#include "plan/resume.h"
#include "plan/volumes.h"

/* The write checks again, with its real journal. */
static int check_room_for_spare(const struct disk *disk, const struct device *device)
{
	const struct journal journal = { .token = -1,
					 .is_retune = true,
					 .new.kdf.hash = { "sha256" } };

	return room_check(device, &journal, disk->boot.volume.pinned ? 2 : 1);
}

/* The directory, or its parent while it is still to be made. */
static const char *existing_place(char *directory)
{
	return access(directory, F_OK) == 0 ? directory : dirname(directory);
}

static bool holds_directory(const struct disk *disk, const char *directory)
{
	CLEANUP(free_pointer) char *path = realpath(existing_place(strdupa(directory)), NULL);
	struct root running = { 0 };
	struct stack stack = { 0 };

	if (path)
		stack_read(&running, "", &(struct named_volumes){ 0 }, path, &stack);
	return stack_has(&stack, disk->found.uuid.text, "");
}

enum obstacle headers_find_obstacle(const struct disk *disk, struct line *out_why)
{
	bool in_use = disk->holds_backup_directory || device_is_in_use(disk_path(disk));
	enum obstacle obstacle = openers_bar_conversion(
		&disk->openers, goal_takes_pbkdf2(&disk->spec->goal), in_use, out_why);

	/* A conversion would overwrite the journal. */
	if (obstacle || resume_require_finished(disk) == 0)
		return obstacle;
	*out_why = line_printf("an interrupted write has to be finished first");
	return OBSTACLE_OTHER;
}

int headers_check_conversion(const struct disk *disk, const struct header *converted)
{
	const struct change none = { .own = NO_KEYSLOTS,
				     .opener = openers_first(&disk->openers),
				     .effect.number = -1 };
	struct question unasked;
	struct line why;

	if (headers_find_obstacle(disk, &why))
		return fail(-EBUSY, "%s can no longer be converted, because %s", disk_path(disk),
			    why.text);
	return guard_change(disk, &none, &disk->found, converted, &unasked);
}

static int rehearse_conversion(struct disk *disk)
{
	CLEANUP(volume_close) struct volume copy = { .device = DEVICE_CLOSED };
	int r = conversion_rehearse(&disk->volume.device, &copy.device);

	if (r < 0)
		return r;
	r = snapshot_take(&copy.device, &copy.snapshot);
	if (r < 0)
		return r;
	if (check_room_for_spare(disk, &copy.device) < 0)
		return fail(-ENODEV, "it would have no room for a spare keyslot");
	r = headers_check_conversion(disk, volume_header(&copy));
	if (r == 0)
		disk->converted = header_copy(volume_header(&copy));
	return r;
}

static enum obstacle find_obstacle(struct disk *disk, struct line *out_why)
{
	const char *directory = disk->spec->backup_directory;
	enum obstacle obstacle = headers_find_obstacle(disk, out_why);
	int r;

	if (obstacle)
		return obstacle;
	if (!directory) {
		*out_why = line_printf("a conversion needs a backup of the header");
		return OBSTACLE_NO_BACKUP;
	}
	if (backups_are_volatile(existing_place(strdupa(directory)), &disk->volume.device)) {
		*out_why = line_printf("a power cut would take a backup in %s, which is in memory",
				       directory);
		return OBSTACLE_NO_BACKUP;
	}
	r = rehearse_conversion(disk);
	if (r == 0)
		return OBSTACLE_NONE;
	*out_why = line_printf("%s", failure_message());
	return r == -EBUSY ? OBSTACLE_IN_USE : OBSTACLE_OTHER;
}

int headers_plan_conversion(struct disk *disk)
{
	const char *directory = disk->spec->backup_directory;
	int r = disk_open(disk);

	disk->holds_backup_directory = directory && holds_directory(disk, directory);
	if (r == 0 && disk->found.version == 1)
		disk->obstacle = find_obstacle(disk, &disk->obstacle_text);
	return r;
}

/* Clones have one UUID, and none of their backups exists yet. */
static bool is_promised(const struct disk *disk, const struct line *name)
{
	for (const struct disk *earlier = disk->plan->disks; earlier < disk; earlier++)
		if (text_equal(earlier->backup.text, name->text))
			return true;
	return false;
}

/* The backup that holds this very header, or else the first name that is free. */
static int name_backup(struct disk *disk, struct line *out)
{
	const char *directory = disk->spec->backup_directory;
	int r = disk_open(disk);

	for (unsigned int index = 1; r == 0; index++) {
		r = backups_name(directory, disk->found.uuid.text, index, out);
		if (backups_exists(out->text)
			    ? backups_is_of(&disk->volume.snapshot, out->text, NULL)
			    : !is_promised(disk, out))
			break;
	}
	return r;
}

int headers_plan_backup(struct disk *disk)
{
	struct line name = disk->restore_from;
	int r = 0;

	/* A conversion is worth its risk only for a keyslot that then changes. */
	if (disk_converts(disk) && !disk_writes_keyslots(disk)) {
		header_free(&disk->converted);
		disk->converted.version = 0;
		disk->obstacle = OBSTACLE_NO_GAIN;
		disk->obstacle_text = line_printf("none of its keyslots would change");
		r = audits_after(disk, &disk->found);
	}
	if (r < 0 || !disk->spec->backup_directory || !disk_writes(disk))
		return r;
	if (!*name.text)
		r = name_backup(disk, &name);
	if (r == 0)
		disk->backup = name;
	return r;
}
