// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/keymap.h"

#include <ctype.h>
#include <linux/input-event-codes.h>
#include <linux/keyboard.h>

#include "config.h"
#include "system/words.h"

#if HAVE_XKBCOMMON
#include <xkbcommon/xkbcommon.h>
#endif

#define XKB_KEYCODE_OFFSET 8
#define XKB_UNICODE_OFFSET 0x01000000
#define BINARY_MAGIC "bkeymap"
#define BINARY_UNICODE_MASK 0xf000
#define BINARY_TYPE_COUNT 15
/* A console's table is numbered by its modifiers, and ckbcomp switches groups with these. */
#define TABLES_PER_GROUP (1 << KG_SHIFTL)
/* Dead keys make Latin and Greek letters, which lie below this. */
#define COMPOSED_END 0x400
#define OTHER_LETTERS_START 0xc0
#define KEYS_MIN 36
#define STROKES_PER_GROUP ((size_t)KEYMAP_LEVELS * KEYMAP_KEYS)

/* The keypad is left out, since not every keyboard has one. */
static bool is_main_key(size_t key)
{
	return key <= KEY_SLASH || key == KEY_SPACE || key == KEY_102ND || key == KEY_RO ||
	       key == KEY_YEN;
}

static void put(struct keymap *map, struct keystroke stroke, uint32_t character)
{
	if (stroke.group >= KEYMAP_GROUPS || stroke.level >= KEYMAP_LEVELS ||
	    !is_main_key(stroke.key) || text_is_control(character) || character > UINT16_MAX)
		return;
	map->at[stroke.group][stroke.level][stroke.key] = (uint16_t)character;
	map->group_count = MAX(map->group_count, stroke.group + 1);
}

/* A passphrase is typed in the Latin group, wherever that stands, and a console starts in it. */
static void put_latin_first(struct keymap *map)
{
	uint16_t first[KEYMAP_LEVELS][KEYMAP_KEYS];
	struct keystroke stroke;

	if (!keymap_find(map, 'e', &stroke) || !stroke.group)
		return;
	memcpy(first, map->at[0], sizeof(first));
	memcpy(map->at[0], map->at[stroke.group], sizeof(first));
	memcpy(map->at[stroke.group], first, sizeof(first));
}

#if HAVE_XKBCOMMON
static void log_nothing(struct xkb_context *context, enum xkb_log_level level, const char *format,
			va_list arguments)
{
	(void)context, (void)level, (void)format, (void)arguments;
}

static void put_key(struct xkb_keymap *from, size_t group, size_t key, struct keymap *out)
{
	for (size_t level = 0; level < KEYMAP_LEVELS; level++) {
		const xkb_keysym_t *symbols;
		char name[64] = "";

		if (xkb_keymap_key_get_syms_by_level(from, key + XKB_KEYCODE_OFFSET, group, level,
						     &symbols) != 1)
			continue;
		xkb_keysym_get_name(*symbols, name, sizeof(name));
		out->composes |= text_starts_with(name, "dead_");
		put(out, (struct keystroke){ group, level, key }, xkb_keysym_to_utf32(*symbols));
	}
}

bool keymap_from_xkb(const char *name, struct keymap *out)
{
	const struct xkb_rule_names names = { "evdev", "pc105", name, "", "" };
	struct xkb_context *context =
		xkb_context_new(XKB_CONTEXT_NO_DEFAULT_INCLUDES | XKB_CONTEXT_NO_ENVIRONMENT_NAMES);
	struct xkb_keymap *map = NULL;
	/* A US keyboard lacks that key, and each firmware and table has its own idea of it. */
	size_t missing_key = text_equal(name, "us") ? KEY_102ND : KEY_RESERVED;

	*out = (struct keymap){ 0 };
	if (context)
		xkb_context_set_log_fn(context, log_nothing);
	if (context && xkb_context_include_path_append_default(context))
		map = xkb_keymap_new_from_names(context, &names, XKB_KEYMAP_COMPILE_NO_FLAGS);
	for (size_t group = 0; map && group < xkb_keymap_num_layouts(map); group++)
		for (size_t key = 0; key < KEYMAP_KEYS; key++)
			if (key != missing_key)
				put_key(map, group, key, out);
	xkb_keymap_unref(map);
	xkb_context_unref(context);
	put_latin_first(out);
	return out->group_count;
}

size_t keymap_encode(uint32_t character, char out[KEYMAP_CHARACTER_BYTES])
{
	xkb_keysym_to_utf8(XKB_UNICODE_OFFSET + character, out, KEYMAP_CHARACTER_BYTES);
	return strlen(out);
}
#else
bool keymap_from_xkb(const char *name, struct keymap *out)
{
	(void)name;
	*out = (struct keymap){ 0 };
	return false;
}

size_t keymap_encode(uint32_t character, char out[KEYMAP_CHARACTER_BYTES])
{
	(void)character;
	*out = '\0';
	return 0;
}
#endif

static struct keystroke in_table(size_t table, size_t key)
{
	return (struct keystroke){ table / TABLES_PER_GROUP, table % TABLES_PER_GROUP, key };
}

/* Above ASCII, such a byte is of a character set that the file does not name. */
static void put_byte(struct keymap *map, struct keystroke stroke, uint32_t byte)
{
	map->composes |= byte > 0x7f;
	put(map, stroke, byte);
}

/* After the magic, a flag for each table, and then those tables in the kernel's terms. */
static void read_binary(const char *bytes, size_t length, struct keymap *out)
{
	const char *flags = bytes + strlen(BINARY_MAGIC);
	size_t offset = strlen(BINARY_MAGIC) + MAX_NR_KEYMAPS;
	uint16_t values[KEYMAP_KEYS];

	for (size_t table = 0; table < MAX_NR_KEYMAPS && offset + sizeof(values) <= length;
	     table++) {
		if (!flags[table])
			continue;
		memcpy(values, bytes + offset, sizeof(values));
		offset += sizeof(values);
		for (size_t key = 0; key < KEYMAP_KEYS; key++) {
			unsigned int type = KTYP(values[key]);

			out->composes |= type == KT_DEAD || type == KT_DEAD2;
			if (type >= BINARY_TYPE_COUNT)
				put(out, in_table(table, key), values[key] ^ BINARY_UNICODE_MASK);
			else if (type == KT_LATIN || type == KT_LETTER)
				put_byte(out, in_table(table, key), KVAL(values[key]));
		}
	}
}

static void put_symbol(struct keymap *map, struct keystroke stroke, const char *symbol)
{
	map->composes |= text_starts_with(symbol, "dead_");
	if (text_starts_with(symbol, "U+"))
		put(map, stroke, strtoul(symbol + 2, NULL, 16));
	else if (text_starts_with(symbol, "0x"))
		put_byte(map, stroke, strtoul(symbol, NULL, 16));
}

/* "keycode 16 = +U+0071 ..." has a word for each table, and "shift keycode 16 = ..." for one. */
static void read_line(const char **rest, struct keymap *out)
{
	static const char *const modifiers[] = { "shift",  "altgr",  "control", "alt",
						 "shiftl", "shiftr", "ctrll",   "ctrlr" };
	size_t table = 0, key = KEYMAP_KEYS;
	bool is_key_next = false;
	struct long_word word;

	while (words_next_in_command(rest, &word)) {
		if (is_key_next)
			key = strtoul(word.text, NULL, 10);
		else if (key < KEYMAP_KEYS && !text_equal(word.text, "="))
			put_symbol(out, in_table(table++, key), text_without(word.text, "+"));
		for (size_t i = 0; key == KEYMAP_KEYS && i < ARRAY_SIZE(modifiers); i++)
			table |= (size_t)text_equal(word.text, modifiers[i]) << i;
		is_key_next = text_equal(word.text, "keycode");
	}
}

void keymap_from_compiled(const char *bytes, size_t length, struct keymap *out)
{
	size_t count = 0;

	*out = (struct keymap){ 0 };
	if (text_starts_with(bytes, BINARY_MAGIC))
		read_binary(bytes, length, out);
	else
		while (*bytes)
			read_line(&bytes, out);
	for (size_t key = 0; key < KEYMAP_KEYS; key++)
		count += out->at[0][0][key] != 0;
	/* A map that somebody has written has names for its characters, or includes others. */
	if (count < KEYS_MIN)
		*out = (struct keymap){ 0 };
	put_latin_first(out);
}

/* Shift is less trouble than the key beside it, which some keyboards lack. Switching is most. */
static size_t trouble(struct keystroke stroke)
{
	return STROKES_PER_GROUP * stroke.group + 2 * stroke.level +
	       (stroke.key == KEY_102ND ? 3 : 0);
}

static struct keystroke stroke_at(size_t index)
{
	return (struct keystroke){ index / STROKES_PER_GROUP, index / KEYMAP_KEYS % KEYMAP_LEVELS,
				   index % KEYMAP_KEYS };
}

bool keymap_find(const struct keymap *map, uint32_t character, struct keystroke *out)
{
	bool is_found = false;

	for (size_t i = 0; character && i < map->group_count * STROKES_PER_GROUP; i++) {
		const struct keystroke stroke = stroke_at(i);

		if (keymap_at(map, stroke) != character ||
		    (is_found && trouble(*out) <= trouble(stroke)))
			continue;
		*out = stroke;
		is_found = true;
	}
	return is_found;
}

uint32_t keymap_at(const struct keymap *map, struct keystroke stroke)
{
	return map
		->at[stroke.group < map->group_count ? stroke.group : 0][stroke.level][stroke.key];
}

bool keymap_may_give(const struct keymap *map, uint32_t character)
{
	struct keystroke unused;

	return keymap_find(map, character, &unused) || (map->composes && character < COMPOSED_END);
}

static bool is_ascii(uint32_t character)
{
	return character && character < 0x80;
}

/* The console's maps and XKB's differ in their dead keys, in the corners and under AltGr. */
bool keymap_resembles(const struct keymap *compiled, const struct keymap *other)
{
	for (size_t level = 0; level < 2; level++) {
		for (size_t key = 0; key <= KEY_SLASH; key++) {
			uint32_t own = compiled->at[0][level][key];
			uint32_t others = other->at[0][level][key];
			bool is_alphanumeric = (is_ascii(own) && isalnum((int)own)) ||
					       (is_ascii(others) && isalnum((int)others));

			if (own != others && key != KEY_GRAVE &&
			    (is_alphanumeric || (is_ascii(own) && is_ascii(others))))
				return false;
		}
	}
	return compiled->group_count && other->group_count;
}

bool keymap_has_other_letters(const struct keymap *map)
{
	for (size_t i = 0; i < map->group_count * STROKES_PER_GROUP; i++)
		if (keymap_at(map, stroke_at(i)) >= OTHER_LETTERS_START)
			return true;
	return map->composes;
}
