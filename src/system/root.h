// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <sys/types.h>

#include "base/text.h"

#define SYSTEM_FILE_MIB_MAX 4
#define SYSTEM_DIRECTORY_FILES_MAX 1000
#define SYSTEM_WALK_FILES_MAX 100000
#define SYSTEM_WALK_DEPTH_MAX 32
#define ROOT_PROBLEMS_KEPT 16

/* A system's files, seen as that system sees them: no path or link leads out of its directory. */
struct root {
	struct line directory; /* without a final slash, and so "" for the running system */
	/* The first files that exist and could not be used. The count is that of all. */
	struct problem {
		struct line path, cause;
	} problems[ROOT_PROBLEMS_KEPT];
	size_t problem_count;
	void *met;           /* a tree for tsearch() */
	struct mount *fstab; /* from mounts_read_fstab() */
	size_t fstab_count;
};

/* `directory` is NULL for the running system. */
int root_open(const char *directory, struct root *out);
void root_close(struct root *root);

static inline bool root_is_running(const struct root *root)
{
	return !*root->directory.text;
}

/* The path that this process has for the system's `path`. Returns 0, or errno's value. */
int root_resolve(const struct root *root, const char *path, struct line *out);

bool root_has(const struct root *root, const char *path);

/* The text, which the caller frees. NULL if the file is missing, or is recorded as a problem. */
char *root_read(struct root *root, const char *path);

/* A descriptor for reading a regular file, or -1 with a failure. */
int root_open_file(const struct root *root, const char *path);

/* Returns false if this file or directory has been met before, by any path, or is missing. */
bool root_meet(struct root *root, const char *path);

void root_record_problem(struct root *root, const char *path, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* The system's own paths, sorted. */
struct root_listing {
	struct line *paths;
	size_t count;
};

/* The entries of a directory whose names match a shell pattern. A missing one has none. */
struct root_listing root_list(struct root *root, const char *directory, const char *pattern);
void root_listing_free(struct root_listing *listing);

/* Whether that listing would have an entry. */
bool root_has_any(struct root *root, const char *directory, const char *pattern);

/* Gets the system's path of a regular file or a directory. Returns whether to look into that. */
typedef bool root_visitor(void *context, const char *path, bool is_directory);

/* Visits all that lies below a directory, in order, and follows no link there. */
void root_walk(struct root *root, const char *directory, root_visitor *visit, void *context);
