// SPDX-License-Identifier: GPL-2.0-or-later
#include "write/header.h"

#include <assert.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

#include "base/activity.h"
#include "luks/backup.h"
#include "luks/backups.h"
#include "luks/conversion.h"
#include "luks/edit.h"
#include "plan/headers.h"
#include "plan/volumes.h"

static int make_directory(const char *path)
{
	CLEANUP(close_fd) int parent = -1;

	if (mkdir(path, 0700) < 0 && errno != EEXIST)
		return fail(-ENOSYS, "cannot make the directory %s: %s", path, strerror(errno));
	parent = open(dirname(strdupa(path)), O_RDONLY | O_CLOEXEC);
	if (parent >= 0 && fsync(parent) < 0 && errno != EINVAL)
		return fail(-ENOSYS, "cannot sync the directory %s: %s", path, strerror(errno));
	return 0;
}

int header_back_up(struct disk *disk)
{
	const char *directory = disk->spec->backup_directory;
	int r = 0;

	if (directory)
		r = make_directory(directory);
	if (r == 0)
		r = disk_check_backup(disk);
	if (r == 0)
		r = backup_write(&disk->volume.snapshot, disk->backup.text);
	disk->has_backup = r == 0;
	return r;
}

static int open_backup(const char *path, struct volume *out)
{
	int r = device_open(path, DEVICE_LOOK, &out->device);

	if (r < 0)
		return r;
	return snapshot_take(&out->device, &out->snapshot);
}

int header_restore(const struct device *device, const char *backup_path)
{
	CLEANUP(volume_close) struct volume backup = { .device = DEVICE_CLOSED };
	CLEANUP(snapshot_free) struct snapshot restored = { 0 };
	int r = open_backup(backup_path, &backup);

	if (r < 0)
		return r;
	if (!conversion_is_broken(device, &backup.snapshot))
		return fail(-EBUSY, "%s is no longer as the conversion of %s left it", device->path,
			    backup_path);
	r = edit_restore_luks1(device, backup_path);
	if (r == 0)
		r = snapshot_take(device, &restored);
	if (r == 0 && !backups_is_of(&restored, backup_path, NULL))
		return fail(-EIO, "%s did not keep the header that was restored", device->path);
	return r;
}

/* `code` is the failure that has just been recorded. */
static int undo(const struct disk *disk, int code)
{
	struct failure cause = { 0 };
	int r;

	failure_keep(&cause, code);
	r = header_restore(&disk->volume.device, disk->backup.text);
	failure_raise(&cause);
	if (r == 0)
		return fail_and(code, "The LUKS1 header is restored from its backup.");
	return fail_and(code,
			"Keep %s. Run the same command again, which restores the header from that "
			"file if the conversion has left it broken.",
			disk->backup.text);
}

int header_convert(struct disk *disk)
{
	CLEANUP(volume_close) struct volume backup = { .device = DEVICE_CLOSED };
	struct snapshot *snapshot = &disk->volume.snapshot;
	int r = headers_check_conversion(disk, &disk->converted);

	assert(disk->has_backup);
	if (r == 0)
		r = open_backup(disk->backup.text, &backup);
	if (r < 0)
		return r;
	activity_begin(line_printf("converting %s", disk_path(disk)).text, 0);
	disk->volume.opened = 0;
	r = edit_convert(snapshot);
	if (r == 0 && !conversion_is_whole(snapshot, &backup.snapshot))
		r = fail(-EIO, "%s did not keep the keyslots that were moved",
			 snapshot->device->path);
	disk->was_converted = r == 0;
	if (r == 0 || r == -EBUSY)
		return r;
	return undo(disk, r);
}
