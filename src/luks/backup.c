// SPDX-License-Identifier: GPL-2.0-or-later
#include "luks/backup.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

#include "kdf/libcryptsetup.h"
#include "luks/edit.h"

static bool exists(const char *path)
{
	struct stat file;

	return lstat(path, &file) == 0;
}

static bool same_bytes(const struct device *a, const struct device *b, uint64_t offset,
		       uint64_t length)
{
	char blocks[2][4096];

	for (uint64_t done = 0; done < length; done += sizeof(blocks[0])) {
		ssize_t size = (ssize_t)MIN(length - done, sizeof(blocks[0]));

		if (device_read(a, offset + done, blocks[0], (size_t)size) != size ||
		    device_read(b, offset + done, blocks[1], (size_t)size) != size ||
		    memcmp(blocks[0], blocks[1], (size_t)size) != 0)
			return false;
	}
	return true;
}

/* The metadata has a checksum, but nothing vouches for the key material that it points to. */
static bool is_exact_copy(const struct snapshot *backup, const struct snapshot *original)
{
	const struct header *header = &original->header;
	bool same = header_equal(&backup->header, header);

	for (size_t i = 0; same && i < header->keyslot_count; i++)
		same = same_bytes(backup->device, original->device, header->keyslots[i].area_offset,
				  header->keyslots[i].area_length);
	return same;
}

/* If the backup need not be `current`, any header of the same volume will do. */
static bool is_backup_of(const struct snapshot *snapshot, const char *path, bool current)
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

static int refuse(const char *path, const char *cause)
{
	return fail(-EINVAL, "cannot write the header backup %s: %s", path, cause);
}

int backup_check(const struct snapshot *snapshot, const char *path, bool resuming)
{
	CLEANUP(free_pointer) char *copy = strdup(path);

	if (!copy)
		return fail_no_memory();
	if (exists(path))
		return is_backup_of(snapshot, path, !resuming)
			       ? 0
			       : refuse(path, "it exists, and is never overwritten. Choose another "
					      "name.");
	return access(dirname(copy), W_OK) < 0 ? refuse(path, strerror(errno)) : 0;
}

static bool sync_path(const char *path)
{
	CLEANUP(close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd >= 0 && fsync(fd) == 0;
}

static bool publish(char *partial, const char *path)
{
	if (!sync_path(partial))
		return false;
	/* Some file systems can only do one of the two. */
	if (renameat2(AT_FDCWD, partial, AT_FDCWD, path, RENAME_NOREPLACE) < 0 &&
	    (link(partial, path) < 0 || unlink(partial) < 0))
		return false;
	return sync_path(dirname(strdupa(partial)));
}

int backup_write(const struct snapshot *snapshot, const char *path)
{
	CLEANUP(libcryptsetup_free) struct crypt_device *context = NULL;
	CLEANUP(free_pointer) char *partial = NULL;
	int r;

	if (exists(path))
		return 0;
	if (asprintf(&partial, "%s.kdfcal-partial", path) < 0) {
		partial = NULL;
		return fail_no_memory();
	}
	r = edit_begin(snapshot, &context);
	if (r < 0)
		return r;
	unlink(partial);
	r = crypt_header_backup(context, CRYPT_LUKS2, partial);
	if (r < 0)
		r = refuse(path, libcryptsetup_error(r).text);
	else if (!is_backup_of(snapshot, partial, true))
		r = refuse(path, "it did not read back as the device's header");
	else if (!publish(partial, path))
		r = refuse(path, strerror(errno));
	if (r < 0)
		unlink(partial);
	return r;
}
