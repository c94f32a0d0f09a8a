// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/text.h"

/* Which character each key gives. No table of keys is kdfcal's own. */

#define KEYMAP_GROUPS 4 /* the layouts that one can switch between */
#define KEYMAP_LEVELS 4 /* alone, with Shift, with AltGr, and with both */
#define KEYMAP_KEYS 128 /* by Linux's key codes */

#define KEYMAP_CHARACTER_BYTES 7 /* the room that libxkbcommon asks for */

struct keymap {
	uint16_t at[KEYMAP_GROUPS][KEYMAP_LEVELS][KEYMAP_KEYS]; /* a code point, or 0 */
	size_t group_count;                                     /* 0 if nothing is known */
	bool composes; /* it may have more letters than its keys show, as by dead keys */
};

struct keystroke {
	size_t group, level, key;
};

/* From this machine's XKB data. False without libxkbcommon, its data or that layout. */
bool keymap_from_xkb(const char *name, struct keymap *out);

/* Writes one of a keymap's characters as UTF-8, and returns its length. */
size_t keymap_encode(uint32_t character, char out[KEYMAP_CHARACTER_BYTES]);

/* From what ckbcomp or 'loadkeys -b' has written. A zero follows the bytes. */
void keymap_from_compiled(const char *bytes, size_t length, struct keymap *out);

/* Finds the easiest way to type a character. */
bool keymap_find(const struct keymap *map, uint32_t character, struct keystroke *out);

/* The character, or 0. */
uint32_t keymap_at(const struct keymap *map, struct keystroke stroke);

/* Whether it has the character on a key, or may compose it. */
bool keymap_may_give(const struct keymap *map, uint32_t character);

/* Whether it has letters beyond ASCII. */
bool keymap_has_other_letters(const struct keymap *map);

/* Whether the compiled one is a console's version of the other, as far as ASCII shows. */
bool keymap_resembles(const struct keymap *compiled, const struct keymap *other);
