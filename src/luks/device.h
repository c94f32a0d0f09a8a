// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/text.h"

/* A block device, image or detached header, held open. */
struct device {
	const char *path;
	int fd;
	uint64_t size;
	bool is_writable;
};

#define DEVICE_CLOSED    \
	{                \
		.fd = -1 \
	}

enum device_use {
	DEVICE_LOOK,     /* takes no lock */
	DEVICE_REHEARSE, /* read-only, and keeps other kdfcal writers out */
	DEVICE_WRITE,    /* keeps every other kdfcal write or rehearsal out */
};

/* Fails with -ENODEV, or -EBUSY if another kdfcal holds the lock. */
int device_open(const char *path, enum device_use use, struct device *out);
void device_close(struct device *device);

/* Whether a running kdfcal is writing to it. */
bool device_is_being_written(const struct device *device);

/* Whether a block device is mounted or mapped. */
bool device_is_in_use(const char *path);

/* Returns the bytes read, which are fewer only at the end, or -EIO. */
ssize_t device_read(const struct device *device, uint64_t offset, void *buffer, size_t length);

/* Whether both can be read, and have the same bytes at these offsets. */
bool device_same_bytes(const struct device *a, uint64_t offset_a, const struct device *b,
		       uint64_t offset_b, uint64_t length);

/* Makes all writes durable, and the next read come from the medium rather than the cache. */
int device_sync(const struct device *device);
