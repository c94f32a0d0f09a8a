// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "system/system.h"

/* From the names of volumes to their devices, and back. */

struct location {
	struct line path;
	struct line header_path; /* the same, unless the header is detached */
};

bool locate_holds_luks(const char *path);

bool location_shares_header(const struct location *a, const struct location *b);
bool location_equal(const struct location *a, const struct location *b);

/* Fails with -ENODEV. `out_absent` tells a device that is not there from other causes. */
int locate_named(const struct system *system, const struct named_volume *volume,
		 struct location *out, bool *out_absent);

/*
 * Finds what a user names: a path, a tag such as UUID=, or a name of crypttab or /dev/mapper.
 * `header` is a detached one that the user names too, or NULL. What only lies on LUKS volumes, as a
 * mount point does, is refused with -ENODEV and their names.
 */
int locate_operand(const struct system *system, const char *operand, const char *header,
		   struct location *out);

/* The same, but a mount point or a block device without LUKS stands for the one volume beneath. */
int locate_beneath(const struct system *system, const char *operand, const char *header,
		   struct location *out);

/* What tells a located volume from others. It is "" where it is not known or does not apply. */
struct identity {
	const struct location *location;
	const char *uuid, *label;
};

/* A volume has at most 32 keyslots, and a system at most as many keys in its images. */
#define KEY_FILES_MAX 64

struct key_files {
	const struct key_file *all[KEY_FILES_MAX];
	size_t count;
};

/* Merges all that the system says about a volume. It opens no device but the volume's own. */
bool locate_in_system(const struct system *system, const struct identity *identity,
		      struct named_volume *out, struct key_files *out_keys);
