// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "system/archive.h"

/* The files of an initramfs, as the kernel would unpack them. */

struct packed_file {
	char *path, *target;
	char *bytes; /* its start, with a zero after it; or NULL */
	size_t kept;
	uint64_t inode, size;
	size_t part;
	const struct packed_file *earlier; /* the file of that path which it replaces, or NULL */
	const struct packed_file *content; /* itself, or its hard link that has the bytes */
};

struct contents {
	struct packed_file *files; /* in the archives' order */
	size_t count;
	struct packed_file **by_path; /* sorted */
};

/* Keeps `kept` bytes of the content, for which it sets `out`. */
int contents_add(struct contents *contents, const struct member *member, size_t kept,
		 struct wanted_bytes *out);

/* Comes once, between adding and finding. */
int contents_index(struct contents *contents);

/* Follows the links in every part of a path. NULL if there is no such file. */
const struct packed_file *contents_find(const struct contents *contents, const char *name);

/* Wipes the bytes, since any of them may be a key. */
void contents_free(struct contents *contents);
