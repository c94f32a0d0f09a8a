// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "system/pe.h"

#define ARCHIVE_GIB_MAX 2

/* A regular file or a link in an archive. */
struct member {
	const char *path;   /* with a leading slash */
	const char *target; /* of a symbolic link, or NULL */
	uint64_t inode;     /* which it shares with its hard links, or 0 if it has none */
	uint64_t size;      /* of several hard links, only one has it */
	size_t part;        /* the number of its archive in the row */
};

/* Where the start of a content is to go. */
struct wanted_bytes {
	char *place;
	size_t length;
};

struct walker {
	/* A failure ends the walk. */
	int (*visit)(void *context, const struct member *member, struct wanted_bytes *out);
	void *context;
	size_t parts; /* counts the archives */
};

enum archive_sign {
	ARCHIVE_NOT,
	ARCHIVE_MAYBE, /* it is compressed */
	ARCHIVE_SURELY,
};

enum archive_sign archive_sign_of(struct span start);

/*
 * Streams an initramfs as the kernel does: cpio archives in a row, of which any may be compressed.
 * It returns 1 if the bytes are something else from their start. It fails for whatever it cannot
 * read to the end, which is all in a build without libarchive.
 */
int archive_walk(int fd, struct extent extent, struct walker *walker);
