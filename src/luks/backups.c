// SPDX-License-Identifier: GPL-2.0-or-later
#include "luks/backups.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

bool backups_exists(const char *path)
{
	struct stat file;

	return lstat(path, &file) == 0;
}

/* The metadata has a checksum, but nothing vouches for the key material that it points to. */
static bool is_exact_copy(const struct snapshot *backup, const struct snapshot *original)
{
	const struct header *header = &original->header;
	bool same = header_equal(&backup->header, header);

	/* A conversion moves the unused areas too, and is recognised by all that it has moved. */
	if (same && header->luks1_end > LUKS1_KEYSLOTS_OFFSET)
		same = device_same_bytes(backup->device, LUKS1_KEYSLOTS_OFFSET, original->device,
					 LUKS1_KEYSLOTS_OFFSET,
					 header->luks1_end - LUKS1_KEYSLOTS_OFFSET);
	for (const struct keyslot *keyslot = header->keyslots;
	     same && keyslot < header->keyslots + header->keyslot_count; keyslot++)
		same = device_same_bytes(backup->device, keyslot->area_offset, original->device,
					 keyslot->area_offset, keyslot->area_length);
	return same;
}

bool backups_is_of(const struct snapshot *snapshot, const char *path, bool current)
{
	CLEANUP(device_close) struct device device = DEVICE_CLOSED;
	CLEANUP(snapshot_free) struct snapshot backup = { 0 };
	struct stat original, copy;

	return device_open(path, DEVICE_LOOK, &device) == 0 &&
	       snapshot_take(&device, &backup) == 0 &&
	       (current ? is_exact_copy(&backup, snapshot)
			: text_equal(backup.header.uuid.text, snapshot->header.uuid.text)) &&
	       fstat(device.fd, &copy) == 0 && fstat(snapshot->device->fd, &original) == 0 &&
	       S_ISREG(copy.st_mode) &&
	       (copy.st_dev != original.st_dev || copy.st_ino != original.st_ino);
}

int backups_name(const char *directory, const char *uuid, unsigned int index, struct line *out)
{
	size_t length = strlen(directory);

	if (!*uuid || uuid[strspn(uuid, "0123456789abcdefABCDEF-")])
		return fail(-ENODEV, "its UUID is malformed, so no backup can be named after it");
	*out = line_printf("%s%s%s%s.header", directory,
			   length && directory[length - 1] == '/' ? "" : "/", uuid,
			   index > 1 ? label_printf(".%u", index).text : "");
	if (strlen(out->text) == sizeof(out->text) - 1)
		return fail(-EINVAL, "the path of the backup directory is too long");
	return 0;
}

int backups_choose(const char *directory, const struct snapshot *snapshot, bool resuming,
		   struct line *out)
{
	struct line latest = { "" };

	for (unsigned int index = 1; index <= BACKUPS_MAX; index++) {
		int r = backups_name(directory, snapshot->header.uuid.text, index, out);

		if (r < 0 || backups_is_of(snapshot, out->text, true))
			return r;
		if (!backups_exists(out->text)) {
			if (resuming && backups_is_of(snapshot, latest.text, false))
				*out = latest;
			return 0;
		}
		latest = *out;
	}
	return fail(-EINVAL, "%s holds %d backups of this volume; move them away", directory,
		    BACKUPS_MAX);
}

static bool is_memory(const struct statfs *system)
{
	return system->f_type == TMPFS_MAGIC || (uint32_t)system->f_type == RAMFS_MAGIC;
}

bool backups_are_volatile(const char *directory, const struct device *device)
{
	struct statfs of_backups, of_device;
	struct stat file;

	return statfs(directory, &of_backups) == 0 && is_memory(&of_backups) &&
	       !(fstat(device->fd, &file) == 0 && S_ISREG(file.st_mode) &&
		 fstatfs(device->fd, &of_device) == 0 && is_memory(&of_device));
}
