// SPDX-License-Identifier: GPL-2.0-or-later
#include "luks/device.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

/* Both header copies and the largest keyslot area. */
#define HEADER_BYTES_MAX (136 << 20)

/* An OFD lock, because libcryptsetup's own flock() calls would deadlock against a flock(). */
static struct flock first_byte(short type)
{
	return (struct flock){ .l_type = type, .l_whence = SEEK_SET, .l_len = 1 };
}

static int refuse_read_only(const char *path, const char *cause)
{
	return fail(
		-ENODEV,
		"%s is read-only (%s). Make it writable or run as root; --dry-run works without.",
		path, cause);
}

static int check_writable(const struct device *device, const struct stat *file)
{
	int read_only = 0;

	if (S_ISBLK(file->st_mode) && ioctl(device->fd, BLKROGET, &read_only) == 0 && read_only)
		return refuse_read_only(device->path, "the kernel marks it so");
	/* Root could write all the same, but such a file is most likely a header backup. */
	if (S_ISREG(file->st_mode) && !(file->st_mode & 0222))
		return fail(-ENODEV,
			    "%s is read-only (nobody has write permission). Use chmod u+w if it is "
			    "meant to change.",
			    device->path);
	return 0;
}

static int lock(const struct device *device, enum device_use use)
{
	struct flock range = first_byte(use == DEVICE_WRITE ? F_WRLCK : F_RDLCK);

	if (use == DEVICE_LOOK || fcntl(device->fd, F_OFD_SETLK, &range) == 0)
		return 0;
	if (errno == EAGAIN || errno == EACCES)
		return fail(
			-EBUSY,
			"%s is busy: another kdfcal is working on it. Try again when that ends.",
			device->path);
	return fail(-ENODEV, "cannot lock %s: %s", device->path, strerror(errno));
}

int device_open(const char *path, enum device_use use, struct device *out)
{
	struct stat file;
	off_t size;

	out->path = path;
	out->is_writable = use == DEVICE_WRITE;
	if (stat(path, &file) == 0 && !S_ISREG(file.st_mode) && !S_ISBLK(file.st_mode))
		return fail(-ENODEV, "%s is neither a block device nor a file", path);
	out->fd = open(path, (use == DEVICE_WRITE ? O_RDWR : O_RDONLY) | O_CLOEXEC);
	if (out->fd < 0 && use == DEVICE_WRITE &&
	    (errno == EACCES || errno == EROFS || errno == EPERM)) {
		int cause = errno;

		if (access(path, R_OK) == 0)
			return refuse_read_only(path, strerror(cause));
	}
	if (out->fd < 0 || fstat(out->fd, &file) < 0 || (size = lseek(out->fd, 0, SEEK_END)) < 0)
		return fail(-ENODEV, "cannot open %s: %s", path, strerror(errno));
	out->size = (uint64_t)size;
	if (use == DEVICE_WRITE && check_writable(out, &file) < 0)
		return -ENODEV;
	return lock(out, use);
}

void device_close(struct device *device)
{
	close_fd(&device->fd);
	device->fd = -1;
}

bool device_is_being_written(const struct device *device)
{
	struct flock range = first_byte(F_RDLCK);

	return fcntl(device->fd, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

bool device_is_in_use(const char *path)
{
	CLEANUP(close_fd) int fd = open(path, O_RDONLY | O_EXCL | O_NONBLOCK | O_CLOEXEC);

	return fd < 0 && errno == EBUSY;
}

ssize_t device_read(const struct device *device, uint64_t offset, void *buffer, size_t length)
{
	size_t done = 0;

	while (done < length) {
		ssize_t count = pread(device->fd, (char *)buffer + done, length - done,
				      (off_t)(offset + done));

		if (count < 0)
			return fail(-EIO, "cannot read %s: %s", device->path, strerror(errno));
		if (count == 0)
			break;
		done += (size_t)count;
	}
	return (ssize_t)done;
}

bool device_same_bytes(const struct device *a, uint64_t offset_a, const struct device *b,
		       uint64_t offset_b, uint64_t length)
{
	char blocks[2][4096];

	for (uint64_t done = 0; done < length; done += sizeof(blocks[0])) {
		ssize_t size = (ssize_t)MIN(length - done, sizeof(blocks[0]));

		if (device_read(a, offset_a + done, blocks[0], (size_t)size) != size ||
		    device_read(b, offset_b + done, blocks[1], (size_t)size) != size ||
		    memcmp(blocks[0], blocks[1], (size_t)size) != 0)
			return false;
	}
	return true;
}

int device_sync(const struct device *device)
{
	/* libcryptsetup ignores its own fsync() errors; every open descriptor gets to see them. */
	if (fsync(device->fd) < 0)
		return fail(-EIO, "cannot sync %s: %s", device->path, strerror(errno));
	posix_fadvise(device->fd, 0, HEADER_BYTES_MAX, POSIX_FADV_DONTNEED);
	return 0;
}
