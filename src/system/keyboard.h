// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "system/contents.h"
#include "system/keymap.h"
#include "system/root.h"

/* The keyboard layouts that a system's files name. */

#define LAYOUT_US "us"

struct layout {
	struct label name;      /* XKB's, such as de(nodeadkeys); or "" */
	struct line origin;     /* the file that tells it, or should; or "" */
	bool is_foreign;        /* the name is none that XKB knows */
	bool is_also_remote;    /* the prompt may be answered from another machine's keyboard */
	const char *how_to_set; /* the steps that give the prompt the system's, or NULL */
	struct keymap keys;
};

struct keyboard {
	struct layout own; /* it has no origin if the system sets none */
	struct layout grub, initramfs;
};

/* Whether keyboard_read_image() may need the content of this file. */
bool keyboard_reads(const char *path);

/* The value of a kernel parameter that names a console keymap, or NULL. */
const char *keyboard_parameter_value(const char *word);

/* `parameter` is such a value, or "". Sets the name, or else the keys, or neither. */
void keyboard_read_image(const struct contents *contents, const char *parameter,
			 struct layout *out);

/* Comes after the images. `grubs_keymap` is the file that gives GRUB one of its own, or "". */
void keyboard_conclude(const struct root *root, struct line grubs_keymap,
		       struct keyboard *keyboard);

static inline bool layout_is_known(const struct layout *layout)
{
	return *layout->name.text || layout->keys.group_count;
}

static inline bool layout_is_us(const struct layout *layout)
{
	return text_equal(layout->name.text, LAYOUT_US);
}

static inline bool layout_equal(const struct layout *a, const struct layout *b)
{
	return *a->name.text ? text_equal(a->name.text, b->name.text)
			     : a == b && layout_is_known(a);
}
