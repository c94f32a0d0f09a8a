// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "system/cmdline.h"
#include "system/grub_build.h"
#include "system/pe.h"

/* An EFI program of GRUB's that opens volumes with the modules inside it. */
struct grub_image {
	struct grub_build build; /* its origin is the image */
	bool is_signed;
	bool is_tailored;           /* grub-install made it for this disk */
	struct named_volumes opens; /* by its own scripts; none if it may open any */
};

/* What GRUB's files say. Each origin is the first file with that sign, or "". */
struct grub_signs {
	struct grub_build for_efi, for_others; /* by the modules in its folders */
	struct grub_image *images;
	size_t image_count;
	struct line config_origin;     /* any script that it runs at boot */
	struct line menu_origin;       /* a grub.cfg that does more than pass on to another */
	struct line cryptodisk_origin; /* it is prepared to open volumes */
	struct line any_volume_origin; /* it opens volumes that it does not name by UUID */
	struct line keymap_origin;     /* it may read a passphrase through a keymap of its own */
	struct line loads_luks[3];     /* a script loads the module for that version of LUKS */
	struct line searched;          /* the file systems that it looks for before its kernel */
	bool opens_all;
	bool has_modules;
	bool has_unseen_image; /* one is damaged, or may lie on a partition that is not mounted */
	bool reads_keys;       /* some key reaches it other than by the keyboard */
	bool has_plain_image;  /* one cannot open any volume by itself */
	bool with_features, without_features; /* a cryptomount turns the CPU's on, or does not */
	struct extras key_files;              /* a line for each */
	struct named_volumes opens;           /* by UUID */
	struct grub_build build;              /* for any volume */
};

/* Both hand the kernel command line to `cmdline`. `text` is NULL for a missing file. */
typedef void grub_parser(const struct cmdline_reader *cmdline, const char *path, const char *text,
			 struct grub_signs *signs);
grub_parser grub_parse_config, grub_parse_defaults;

/* Reads the scripts and the modules in a folder, unless it has been read. */
void grub_read_folder(const struct cmdline_reader *cmdline, const char *directory,
		      struct grub_signs *signs);

/* Reads its usual folders and its defaults. */
void grub_read(const struct cmdline_reader *cmdline, struct grub_signs *signs);

/* Sets `build`, once all has been read. */
void grub_conclude(struct root *root, struct grub_signs *signs);
void grub_signs_free(struct grub_signs *signs);

/* What the section "mods" of an image holds. */
struct grub_modules {
	struct grub_build build;
	bool has_cryptodisk, has_keymap;
	struct span script;
	struct line prefix;
};

int grub_parse_modules(struct span section, size_t word_bytes, struct grub_modules *out);

/* For an EFI program that has that section, on the partition at `place`. */
int grub_read_image(const struct cmdline_reader *cmdline, const char *place, const char *path,
		    int fd, const struct pe *pe, struct grub_signs *signs);

/* Whether the image may be the one that opens this volume. `uuid` is NULL for any. */
bool grub_image_may_open(const struct grub_image *image, const char *uuid);

/* What every GRUB that may open this volume can do. */
struct grub_build grub_build_for(const struct grub_signs *signs, const char *uuid,
				 int luks_version);
