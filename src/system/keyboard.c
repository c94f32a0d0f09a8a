// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/keyboard.h"

#include <ctype.h>

#include "base/textfile.h"
#include "system/words.h"

#define VCONSOLE "/etc/vconsole.conf"
#define DEBIAN_KEYBOARD "/etc/default/keyboard"
/* Those of setupcon, which initramfs-tools and Debian's dracut run, and of booster. */
#define COMPILED_MAPS "/etc/console-setup/*map /etc/console-setup/tmpkbd.* /console/keymap"
#define COMPRESSED_MAPS "/etc/console-setup/*map.gz /etc/boottime.kmap.gz"
#define MKINITCPIO_MAP "/keymap.bin"
#define ALPINE_MAPS "/etc/keymap/*"
/* This machine's, like the XKB data. */
#define CONSOLE_NAMES "/usr/share/systemd/kbd-model-map"

/* The last value that a shell would give the variable, or that an Option of Xorg's has. */
static struct line find_setting(const char *text, const char *name)
{
	struct line value = { "" };
	struct long_word word;

	while (text && *text)
		for (bool is_next = false; words_next_in_command(&text, &word);) {
			if (is_next || words_value_of(word.text, name))
				value = line_printf("%s",
						    words_value_of(word.text, name) ?: word.text);
			is_next = strcasecmp(word.text, name) == 0;
		}
	return value;
}

/* XKB takes a name for a path in its data, so a name has no slash, dot or operator. */
static bool is_plain(const char *word)
{
	for (; *word; word++)
		if (!isalnum((unsigned char)*word) && !strchr("_-", *word))
			return false;
	return true;
}

/* "us,ru" and ",phonetic" give "us,ru(phonetic)". Anything but names gives "". */
static struct label join_names(const char *layouts, const char *variants)
{
	char *more_layouts = strdupa(layouts), *more_variants = strdupa(variants);
	struct line name = { "" };

	for (char *layout; (layout = strsep(&more_layouts, ","));) {
		char *variant = strsep(&more_variants, ",") ?: (char[]){ "" };

		layout += strspn(layout, " ");
		variant += strspn(variant, " ");
		if (!is_plain(layout) || !is_plain(variant))
			return (struct label){ "" };
		if (*layout)
			line_append(&name, "%s%s", *name.text ? "," : "", layout);
		if (*layout && *variant)
			line_append(&name, "(%s)", variant);
	}
	return label_of(strlen(name.text) < sizeof(struct label) ? name.text : "");
}

static struct label name_of_xkb(const char *text)
{
	return join_names(find_setting(text, "XKBLAYOUT").text,
			  find_setting(text, "XKBVARIANT").text);
}

/* A console keymap that systemd does not list is named as Fedora and Alpine do: LAYOUT-VARIANT. */
static struct label name_of_console(const char *path)
{
	CLEANUP(free_pointer) char *names = NULL;
	char *variant = strndupa(basename(path), strcspn(basename(path), "."));
	struct table_reader reader = { 0 };
	const char *layout;

	if (text_equal(variant, "@kernel"))
		return label_of(LAYOUT_US);
	if (textfile_read(CONSOLE_NAMES, 1, &names) == 0)
		reader.rest = names;
	for (struct table_line line; words_next_table_line(&reader, &line);)
		if (text_equal(line.fields[0].text, variant))
			return join_names(line.fields[1].text,
					  text_without(line.fields[3].text, "-"));
	layout = strsep(&variant, "-");
	return join_names(layout, text_without(variant ?: "", "latin1"));
}

bool keyboard_reads(const char *path)
{
	return words_match_path(path, COMPILED_MAPS " " MKINITCPIO_MAP);
}

const char *keyboard_parameter_value(const char *word)
{
	return words_value_of(text_without(word, "rd."), "vconsole.keymap");
}

static const struct packed_file *find_match(const struct contents *contents, const char *patterns)
{
	FOR_EACH (file, contents->files, contents->count)
		if (words_match_path(file->path, patterns))
			return contents_find(contents, file->path);
	return NULL;
}

static const char *whole_content(const struct packed_file *file)
{
	return file && file->content->kept == file->content->size ? file->content->bytes : NULL;
}

static void read_console(const struct contents *contents, const char *parameter, struct layout *out)
{
	const struct packed_file *compiled = find_match(contents, COMPILED_MAPS);
	const struct packed_file *of_alpine = find_match(contents, ALPINE_MAPS);
	const char *vconsole = whole_content(contents_find(contents, VCONSOLE));
	struct line keymap =
		*parameter ? line_printf("%s", parameter) : find_setting(vconsole, "KEYMAP");

	/* Only mkinitcpio's own init runs the hook that loads this, and systemd does not. */
	if (!compiled && contents_find(contents, "/hooks/encrypt"))
		compiled = contents_find(contents, MKINITCPIO_MAP);
	if (compiled)
		keymap_from_compiled(whole_content(compiled) ?: "", compiled->content->kept,
				     &out->keys);
	else if (find_match(contents, COMPRESSED_MAPS))
		out->name = name_of_xkb(whole_content(contents_find(contents, DEBIAN_KEYBOARD)));
	else if (of_alpine)
		out->name = name_of_console(of_alpine->path);
	else if (!*keymap.text || !find_match(contents, "systemd-cryptsetup cryptroot-ask"))
		out->name = label_of(LAYOUT_US);
	/* A parameter is of no use to an image that was made without the console's files. */
	else if (vconsole || find_match(contents, "systemd-vconsole-setup loadkeys"))
		out->name = name_of_console(keymap.text);
}

void keyboard_read_image(const struct contents *contents, const char *parameter, struct layout *out)
{
	const struct packed_file *settings =
		contents_find(contents, VCONSOLE) ?: contents_find(contents, DEBIAN_KEYBOARD);

	*out = (struct layout){ 0 };
	read_console(contents, parameter, out);
	/* From version 24, plymouth reads the keys itself. Without a layout, versions differ. */
	if (find_match(contents, "plymouthd") && find_match(contents, "libxkbcommon*") &&
	    (*name_of_xkb(whole_content(settings)).text || !layout_is_us(out)))
		*out = (struct layout){ .name = name_of_xkb(whole_content(settings)) };
	out->is_also_remote = find_match(contents, "dropbear sshd tinysshd");
}

/* A desktop's layout comes before the console's, since most passphrases are chosen there. */
static void read_own(const struct root *system_root, struct layout *out)
{
	static const struct {
		const char *path, *setting;
		bool is_xkb;
	} sources[] = {
		{ DEBIAN_KEYBOARD, "XKBLAYOUT", true },
		{ VCONSOLE, "XKBLAYOUT", true },
		{ "/etc/X11/xorg.conf.d/00-keyboard.conf", "XKBLAYOUT", true },
		{ VCONSOLE, "KEYMAP", false },
		{ "/etc/conf.d/keymaps", "keymap", false },
		{ "/etc/conf.d/loadkmap", "KEYMAP", false },
	};
	/* A fault in these files says nothing about volumes, so it goes into a copy. */
	struct root root = *system_root;

	FOR_EACH (source, sources, ARRAY_SIZE(sources)) {
		CLEANUP(free_pointer) char *text = root_read(&root, source->path);
		const struct line value = find_setting(text, source->setting);

		if (!*value.text && root.problem_count == system_root->problem_count)
			continue;
		out->name = source->is_xkb ? name_of_xkb(text) : name_of_console(value.text);
		out->origin = line_printf("%s%s", root.directory.text, source->path);
		return;
	}
}

static void load(const struct keymap *us, struct layout *layout)
{
	if (layout_is_us(layout))
		layout->keys = *us;
	else if (*layout->name.text && us->group_count)
		layout->is_foreign = !keymap_from_xkb(layout->name.text, &layout->keys);
}

void keyboard_conclude(const struct root *root, struct line grubs_keymap, struct keyboard *keyboard)
{
	struct layout *early = &keyboard->initramfs;
	struct keymap us;

	read_own(root, &keyboard->own);
	keymap_from_xkb(LAYOUT_US, &us);
	/* GRUB has the firmware's layout. A keymap of its own has no name. */
	keyboard->grub.origin = grubs_keymap;
	if (!*grubs_keymap.text)
		keyboard->grub.name = label_of(LAYOUT_US);
	load(&us, &keyboard->own);
	load(&us, &keyboard->grub);
	load(&us, early);
	/* A compiled map has no name, and may be older than the system's settings. */
	if (*early->name.text)
		return;
	if (keymap_resembles(&early->keys, &us) && !keymap_has_other_letters(&early->keys))
		early->name = label_of(LAYOUT_US);
	else if (keymap_resembles(&early->keys, &keyboard->own.keys) &&
		 !layout_is_us(&keyboard->own))
		early->name = keyboard->own.name;
}
