// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <sys/types.h>

#include "system/device_name.h"

#define SYSTEM_VOLUMES_MAX 1000

/* Whether a file is safe from somebody who has the disk. */
enum cover {
	COVER_UNSEEN, /* it is encrypted, or nothing suggests that it is not */
	COVER_UNKNOWN,
	COVER_NONE,
};

struct key_file {
	struct line path;      /* as the system has it, or "" */
	uint64_t offset, size; /* a size of 0 is the rest of the file */
	bool elsewhere;   /* it lies on another device, or is the input of a script or a token */
	bool must_exist;  /* in the system's own tree, and not only during the boot */
	bool is_optional; /* it may as well be for another volume, or another boot */
	bool is_spelled;  /* it is no file, and the path has the words that give it */

	/* Where it was found. */
	struct line found; /* a regular file for this process, or "" */
	bool is_missing;
	struct secret *packed; /* the key itself, if it was found by a search */
	struct line holder;    /* that image, or the key file itself: the least covered one */
	enum cover cover;
	bool is_in_image;
	size_t image_count;   /* that hold it */
	size_t exposed_count; /* of the files that hold it in the clear */
	struct line counted;  /* the latest of them */
};

bool key_file_equal(const struct key_file *a, const struct key_file *b);

/* "the key file PATH", or what else it is. */
struct line key_file_describe(const struct key_file *key);

/* What tells files apart. A block device has its own number and no inode. Zeros are no file. */
struct file_id {
	dev_t device;
	ino_t inode;
};

/* An encrypted volume as one of the system's files describes it. */
struct named_volume {
	struct line name; /* under /dev/mapper, or "" */
	struct device_name device;
	struct line header;    /* a detached one, or "" */
	bool header_elsewhere; /* that path is on a device that the boot mounts for it */
	struct file_id device_id, header_id; /* of what those paths lead to */
	struct key_file key;
	struct line options; /* their names, each before a comma */
	int keyslot;         /* the only one that is tried, or -1 */
	uint32_t pinned;     /* a bit for each key-slot= of all its lines, once they are merged */
	struct line origin;  /* the file */
	struct label uuid;   /* if it is known from the kernel, which has the volume open */
	bool is_in_image;    /* an initramfs has a line for it */
	struct line stale;   /* a sentence on an initramfs that differs from it, or "" */
	bool of_table;       /* it is a line of a crypttab, or the like */
	bool on_cmdline;
	bool is_default;        /* it is an extra, with a key for the volumes that name none */
	bool has_token;         /* an option names one, and a key file is then its input */
	bool may_be_gone;       /* only an old entry or image names it */
	bool options_are_final; /* the kernel's command line has replaced the table's */
	bool by_linux;          /* and not by GRUB alone */
	bool by_heads;
	bool in_initramfs, noauto, nofail;
	bool is_headless; /* no prompt asks for its passphrase */
	bool tries_empty; /* the empty passphrase */
	bool keeps_key;   /* the volume key stays in a keyring, where kdump finds it */
	bool says_luks, says_other_format;
	bool hints_at_plain; /* a LUKS header on the device would still decide */
};

struct named_volumes {
	struct named_volume *all;
	size_t count;
};

struct named_volume named_volume_new(const char *device, const char *origin);

/* Takes the third field of a crypttab line. */
void named_volume_set_key(struct named_volume *volume, const char *text);

/* Takes a list of crypttab options in either dialect, after the key. */
int named_volume_set_options(struct named_volume *volume, const char *options);

/* Only keeps their names, so that one which is not understood can be told. */
void named_volume_note_options(struct named_volume *volume, const char *options);

static inline bool named_volume_is_luks(const struct named_volume *volume)
{
	return volume->says_luks || !volume->says_other_format;
}

/* Adds what `other` knows about the same volume. */
void named_volume_merge(struct named_volume *volume, const struct named_volume *other);

/* The first of that device, or NULL. */
struct named_volume *named_volumes_find(const struct named_volumes *volumes,
					const struct device_name *device);

/* NULL if none has that name under /dev/mapper. */
struct named_volume *named_volumes_by_name(const struct named_volumes *volumes, const char *name);

/*
 * Merges it with a volume of the same device, unless it is another way to open that device. Fails
 * past SYSTEM_VOLUMES_MAX.
 */
int named_volumes_add(struct named_volumes *volumes, const struct named_volume *volume);

void named_volumes_free(struct named_volumes *volumes);
