// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "system/system.h"

/* From the names of volumes to their devices, and back. */

struct location {
	struct line path;
	struct line header_path; /* the same, unless the header is detached */
};

bool locate_holds_luks(const char *path);

struct file_id locate_file_id(const char *path);

static inline bool file_id_equal(struct file_id a, struct file_id b)
{
	return (a.device || a.inode) && a.device == b.device && a.inode == b.inode;
}

/* Looks once where the paths of the system's volumes lead, since each is compared with all. */
void locate_identify(struct system *system);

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

#define NAMED_KEYS_MAX 32

struct key_files {
	const struct key_file *all[NAMED_KEYS_MAX + PACKED_KEYS_MAX + 1];
	size_t count;
	bool is_past_limit;
};

/* Adds a key that a line names, unless it is there. */
void key_files_add(struct key_files *keys, const struct key_file *key);

/* Merges all that the system says about a volume. It opens no device but the volume's own. */
bool locate_in_system(const struct system *system, const struct identity *identity,
		      struct named_volume *out, struct key_files *out_keys);

/* Visits the extras that name that volume, and those that name none. */
void locate_extras(const struct system *system, const struct identity *identity,
		   void (*visit)(void *context, const struct named_volume *line), void *context);
