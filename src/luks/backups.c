// SPDX-License-Identifier: GPL-2.0-or-later
#include "luks/backups.h"

#include <libgen.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

bool backups_exists(const char *path)
{
	struct stat file;

	return lstat(path, &file) == 0;
}

/* The metadata has a checksum, but nothing vouches for the key material that it points to. */
static bool has_material(const struct snapshot *backup, const struct snapshot *original,
			 const struct keyslot *keyslot)
{
	return device_same_bytes(backup->device, keyslot->area_offset, original->device,
				 keyslot->area_offset, keyslot->area_length);
}

static bool is_exact_copy(const struct snapshot *backup, const struct snapshot *original)
{
	const struct header *header = &original->header;
	bool same = header_equal(&backup->header, header);

	/* A conversion moves the unused areas too, and is recognised by all that it has moved. */
	if (same && header->luks1_end > LUKS1_KEYSLOTS_OFFSET)
		same = device_same_bytes(backup->device, LUKS1_KEYSLOTS_OFFSET, original->device,
					 LUKS1_KEYSLOTS_OFFSET,
					 header->luks1_end - LUKS1_KEYSLOTS_OFFSET);
	for (size_t i = 0; same && i < header->keyslot_count; i++)
		same = has_material(backup, original, &header->keyslots[i]);
	return same;
}

static bool has_salt(const struct header *header, int number, const struct label *salt)
{
	const struct keyslot *keyslot = header_keyslot(header, number);

	return keyslot && keyslot_is(keyslot, number, salt);
}

/* Whether the backup has just the keys that the volume had when the interrupted write began. */
static bool is_from_before(const struct snapshot *copy, const struct snapshot *original,
			   const struct journal *journal)
{
	const struct header *backup = &copy->header, *header = &original->header;
	const struct keyslot *found[ROLES];

	if (!text_equal(backup->uuid.text, header->uuid.text))
		return false;
	steps_locate(journal, header, found);
	FOR_EACH_KEYSLOT (keyslot, header) {
		bool may_be_wiped = journal->is_retune && keyslot->number == journal->old.number;

		if (keyslot != found[ROLE_SPARE] && keyslot != found[ROLE_NEW] &&
		    keyslot != found[ROLE_INTERIM] &&
		    !(has_salt(backup, keyslot->number, &keyslot->salt) &&
		      (may_be_wiped || has_material(copy, original, keyslot))))
			return false;
	}
	FOR_EACH_KEYSLOT (keyslot, backup) {
		bool may_be_gone = journal->is_retune && keyslot->number == journal->old.number;

		if (!may_be_gone && !has_salt(header, keyslot->number, &keyslot->salt))
			return false;
	}
	return !*journal->old.salt.text ||
	       has_salt(backup, journal->old.number, &journal->old.salt);
}

bool backups_is_of(const struct snapshot *snapshot, const char *path, const struct journal *journal)
{
	CLEANUP(device_close) struct device device = DEVICE_CLOSED;
	CLEANUP(snapshot_free) struct snapshot backup = { 0 };
	struct stat original, copy;

	return device_open(path, DEVICE_LOOK, &device) == 0 &&
	       snapshot_take(&device, &backup) == 0 &&
	       (is_exact_copy(&backup, snapshot) ||
		(journal && is_from_before(&backup, snapshot, journal))) &&
	       fstat(device.fd, &copy) == 0 && fstat(snapshot->device->fd, &original) == 0 &&
	       S_ISREG(copy.st_mode) &&
	       (copy.st_dev != original.st_dev || copy.st_ino != original.st_ino);
}

int backups_check(const struct snapshot *snapshot, const char *path, const struct journal *journal)
{
	if (backups_exists(path) && !backups_is_of(snapshot, path, journal))
		return fail_without("--header-backup-file", -ECANCELED,
				    "cannot write the header backup %s: it exists, and is never "
				    "overwritten. Choose another name.",
				    path);
	if (!backups_exists(path) && access(dirname(strdupa(path)), W_OK) < 0)
		return fail_without("--header-backup-file", -EINVAL,
				    "cannot write the header backup %s: %s", path, strerror(errno));
	return 0;
}

int backups_name(const char *directory, const char *uuid, unsigned int index, struct line *out)
{
	size_t length = strlen(directory);

	if (index > BACKUPS_MAX)
		return fail(-ECANCELED, "%s holds %d backups of this volume; move them away",
			    directory, BACKUPS_MAX);
	if (!*uuid || uuid[strspn(uuid, "0123456789abcdefABCDEF-")])
		return fail(-ENODEV, "its UUID is malformed, so no backup can be named after it");
	return path_printf(out, "%s%s%s%s.header", directory,
			   length && directory[length - 1] == '/' ? "" : "/", uuid,
			   index > 1 ? label_printf(".%u", index).text : "");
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

int backups_check_directory(const char *path)
{
	struct stat file;

	if (strlen(path) >= MESSAGE_MAX / 2)
		return fail_without("--header-backup-dir", -EINVAL,
				    "--header-backup-dir can have at most %d bytes",
				    MESSAGE_MAX / 2 - 1);
	if (stat(path, &file) == 0 && !S_ISDIR(file.st_mode))
		return fail_without("--header-backup-dir", -EINVAL,
				    "--header-backup-dir: %s is not a directory", path);
	if (access(path, F_OK) < 0 && errno == ENOENT)
		path = dirname(strdupa(path));
	if (access(path, W_OK) < 0)
		return fail_without("--header-backup-dir", -EINVAL,
				    "--header-backup-dir: cannot write to %s: %s", path,
				    strerror(errno));
	return 0;
}
