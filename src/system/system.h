// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "system/archive.h"
#include "system/grub.h"
#include "system/keyboard.h"
#include "system/stack.h"

/* From where a machine boots: /boot, an EFI partition and a board's firmware partition. */
#define PLACES 4

struct place {
	const char *path;
	struct stack stack;
	struct line kernel; /* the first file that is one, or is only ever beside one; or "" */
	struct line menu;   /* the same for a boot loader's menu */
};

static inline bool place_is_absent(const struct place *place)
{
	return place->stack.unmounted && place->stack.is_own;
}

/* A file in a place that may be an archive, an EFI program with one, or a key. */
struct boot_file {
	struct line path;
	time_t time;
	enum archive_sign archive;
	bool may_be_key;
	struct line
		lost; /* a clause on an archive that is loaded with it and was not found, or "" */
};

#define ARCHIVES_MAX 100
#define PACKED_KEYS_MAX 32

/* All that a system's files say about how it boots. Nothing in it is run or changed. */
struct system {
	struct root root;
	bool root_was_named;
	struct line kernel_directory; /* it holds proc and sys: "" outside tests */
	struct label architecture;    /* of its programs if that is not this machine's, or "" */
	struct named_volumes volumes;
	struct extras extras;
	struct kernel_settings kernel;
	struct grub_signs grub;
	struct stack root_fs, usr;
	struct place places[PLACES]; /* the first is /boot */
	struct boot_file *files;     /* the newest first */
	size_t file_count;
	struct line copies_origin; /* it says that /boot is copied to plain partitions, or "" */

	struct keyboard keyboard; /* once keyboard_conclude() has run */

	/* Only initramfs_read_all() sets these. */
	bool has_read_images;
	/* The archives that start a boot. Others only bring files. */
	struct boot_image {
		const struct boot_file *file;
		uint32_t programs;
		bool has_cryptsetup;
	} images[ARCHIVES_MAX];
	size_t image_count;
	struct key_file *packed_keys; /* no two are the same */
	size_t packed_key_count;
	struct unchecked_images {
		struct line first; /* of the least covered, and why, as a clause */
		enum cover cover;
		size_t count;
	} unchecked;
};

/* One of the system's files, as the user can find it; or "" for "". */
static inline struct line system_file(const struct system *system, const struct line *path)
{
	if (!*path->text || text_starts_with(path->text, "/proc/") ||
	    text_starts_with(path->text, "/sys/"))
		return *path;
	return line_printf("%s%s", system->root.directory.text, path->text);
}
