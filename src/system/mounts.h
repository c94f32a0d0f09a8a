// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "system/root.h"

/* A line of the kernel's mount table, or of fstab. */
struct mount {
	struct line point, source;
	struct label numbers, type;
};

/* The mount that holds a path of this process. `kernel` is the directory that holds proc. */
bool mounts_find(const char *kernel, const char *path, struct mount *out);

/* Once, since the folder of each volume's key is looked up there. */
void mounts_read_fstab(struct root *root);

/* The line for the file system that holds `directory`. Its point is "" if none does. */
struct mount mounts_find_in_fstab(const struct root *root, const char *directory);
