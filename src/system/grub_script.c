// SPDX-License-Identifier: GPL-2.0-or-later
/* The signs in GRUB's scripts, and in the defaults that grub-mkconfig makes them from. */
#include "system/grub.h"
#include "system/words.h"

/* Each is compared with every volume. A menu of snapshots repeats one, and that counts once. */
#define UUID_MENTIONS_MAX 10000

struct script {
	const struct cmdline_reader *cmdline;
	const char *path;
	struct grub_signs *signs;
	bool has_commands, has_menu, has_kernel, includes, is_past_limit;
	bool has_keymap, has_keyboard_driver;
	struct line last_uuid;
	size_t uuid_count;
};

static void note(struct line *origin, const char *path)
{
	if (!*origin->text)
		*origin = line_printf("%s", path);
}

static void note_uuid(struct script *script, const char *uuid)
{
	struct named_volume volume = named_volume_new("", script->path);
	struct root *root = script->cmdline->root;

	/* A variable may stand for any volume. */
	if (!uuid[strspn(uuid, "-")] || uuid[strspn(uuid, "0123456789abcdefABCDEF-")]) {
		note(&script->signs->any_volume_origin, script->path);
		return;
	}
	if (script->is_past_limit || uuid_equal(uuid, script->last_uuid.text))
		return;
	script->last_uuid = line_printf("%s", uuid);
	volume.device = (struct device_name){ NAME_UUID, script->last_uuid };
	volume.by_linux = false;
	if (++script->uuid_count > UUID_MENTIONS_MAX)
		root_record_problem(root, script->path, "it names volumes more than %d times",
				    UUID_MENTIONS_MAX);
	else if (named_volumes_add(&script->signs->opens, &volume) < 0)
		root_record_problem(root, script->path, "%s", failure_message());
	else
		return;
	script->is_past_limit = true;
}

static bool is_option(const char *word, const char *letters, const char *long_names)
{
	if (text_starts_with(word, "--"))
		return text_is_among(word + 2, long_names);
	return *word == '-' && strpbrk(word, letters);
}

/* `rest` has the value, unless the option is of the form --name=VALUE. */
static const char *take_value(const char **rest, struct long_word *word)
{
	const char *next = *rest;

	if (strchr(word->text, '='))
		return strchr(word->text, '=') + 1;
	/* The end of the command is left for the caller. */
	if (words_next_in_command(&next, word))
		*rest = next;
	return word->text;
}

/* Reads an option that has a value, and passes over any other. */
static int read_key_option(struct script *script, const char **rest, struct long_word *word,
			   struct key_file *key)
{
	const char *option = word->text, *value;

	script->signs->reads_keys |= is_option(option, "kpP", " key-file password protector ");
	if (is_option(option, "p", " password ")) {
		value = take_value(rest, word);
		return extras_add_key(script->cmdline->extras, script->path, "cryptomount -p",
				      strchr(value, '$') ? NULL : value);
	}
	if (is_option(option, "k", " key-file "))
		return path_printf(&key->path, "%s", take_value(rest, word));
	if (is_option(option, "O", " keyfile-offset "))
		key->offset = strtoull(take_value(rest, word), NULL, 0);
	else if (is_option(option, "S", " keyfile-size "))
		key->size = strtoull(take_value(rest, word), NULL, 0);
	else if (is_option(option, "HP", " header protector "))
		take_value(rest, word);
	return 0;
}

static void read_cryptomount(struct script *script, const char **rest)
{
	struct named_volume line = named_volume_new("", script->path);
	struct grub_signs *signs = script->signs;
	struct long_word word;
	struct line operand = { "" };
	bool by_uuid = false, uses_features = false;
	int r = 0;

	while (words_next_in_command(rest, &word)) {
		if (*word.text != '-') {
			operand = line_printf("%s", word.text);
			continue;
		}
		by_uuid |= is_option(word.text, "u", " uuid ");
		uses_features |= is_option(word.text, "A", " hw-accel ");
		signs->opens_all |= is_option(word.text, "a", " all ");
		r = read_key_option(script, rest, &word, &line.key) ?: r;
	}
	if (r < 0 || extras_add(&signs->key_files, &line) < 0)
		root_record_problem(script->cmdline->root, script->path, "%s", failure_message());
	/* The firmware's console ignores a keymap, and /boot's menu is read after the prompt. */
	if (script->has_keymap && script->has_keyboard_driver &&
	    !words_match_path(script->path, "/boot/grub*/grub.cfg"))
		note(&signs->keymap_origin, script->path);
	signs->with_features |= uses_features;
	signs->without_features |= !uses_features;
	note_uuid(script, by_uuid ? operand.text : "");
}

/* The first entry is the system's own. Later ones may start other systems. */
static void read_kernel(struct script *script, const char **rest)
{
	struct long_word word, parameters;

	*parameters.text = '\0';
	while (words_next_in_command(rest, &word))
		if (!script->has_kernel)
			words_append(&parameters, word.text);
	if (!script->has_kernel)
		cmdline_parse(script->cmdline, script->path, parameters.text);
	script->has_kernel = true;
}

/* Neither an assignment nor a quoted phrase is a command. */
static bool is_among(const char *word, const char *names)
{
	return !strpbrk(word, " =") && text_is_among(word, names);
}

static void note_module(const struct script *script, const char *name)
{
	if (is_among(name, " cryptodisk luks luks2 "))
		note(&script->signs->cryptodisk_origin, script->path);
	if (text_equal(name, "luks"))
		note(&script->signs->loads_luks[1], script->path);
	if (text_equal(name, "luks2"))
		note(&script->signs->loads_luks[2], script->path);
}

static void read_command(struct script *script, const char **rest)
{
	struct long_word command, word;

	do {
		if (!words_next_in_command(rest, &command))
			return;
	} while (is_among(command.text, " if elif then else while until do ! { "));
	script->has_commands |=
		is_among(command.text, " cryptomount insmod search search.fs_uuid set ");
	script->has_menu |= is_among(command.text, " menuentry blscfg linux ");
	script->has_keymap |= text_equal(command.text, "keymap");
	script->includes |= is_among(command.text, " configfile normal source . ");
	if (text_equal(command.text, "cryptomount")) {
		read_cryptomount(script, rest);
		return;
	}
	if (is_among(command.text, " linux linuxefi linux16 ")) {
		read_kernel(script, rest);
		return;
	}
	while (words_next_in_command(rest, &word)) {
		const char *disk = strstr(word.text, "cryptouuid/");

		/* A menu entry may be written on one line. */
		if (text_equal(word.text, "{"))
			return;
		if (disk) {
			disk += strlen("cryptouuid/");
			note_uuid(script, line_printf("%.*s", (int)strcspn(disk, ",)"), disk).text);
		}
		script->has_keyboard_driver |= text_equal(command.text, "terminal_input") &&
					       strstr(word.text, "_keyboard");
		if (text_equal(command.text, "insmod"))
			note_module(script, word.text);
		/* bootupd's search has the UUID in a variable. */
		if (text_equal(command.text, "set") && words_value_of(word.text, "BOOT_UUID"))
			line_append(&script->signs->searched, " %s ", strchr(word.text, '=') + 1);
		if (text_starts_with(command.text, "search") && !script->has_kernel &&
		    *word.text != '-')
			line_append(&script->signs->searched, " %s ", word.text);
	}
}

void grub_parse_config(const struct cmdline_reader *cmdline, const char *path, const char *text,
		       struct grub_signs *signs)
{
	struct script script = { .cmdline = cmdline, .path = path, .signs = signs };

	while (text && *text && !script.is_past_limit)
		read_command(&script, &text);
	if (script.has_commands || script.has_menu || script.includes)
		note(&signs->config_origin, path);
	if (text_equal(strrchr(path, '/'), "/grub.cfg") &&
	    (script.has_menu || (script.has_commands && !script.includes)))
		note(&signs->menu_origin, path);
}

/* A later assignment replaces an earlier one, unless it names the variable again. */
static void assign(struct long_word *variable, const char *name, const char *word)
{
	const char *value = words_assigned_to(word, name);

	if (words_value_of(word, name) && !strstr(value, name))
		*variable->text = '\0';
	if (value)
		words_append(variable, value);
}

void grub_parse_defaults(const struct cmdline_reader *cmdline, const char *path, const char *text,
			 struct grub_signs *signs)
{
	struct long_word always = { "" }, usually = { "" }, word;
	bool enabled = false;

	while (text && *text) {
		while (words_next_in_command(&text, &word)) {
			const char *value = words_value_of(word.text, "GRUB_ENABLE_CRYPTODISK");

			if (value)
				enabled = words_is_yes(value);
			assign(&always, "GRUB_CMDLINE_LINUX", word.text);
			assign(&usually, "GRUB_CMDLINE_LINUX_DEFAULT", word.text);
		}
	}
	if (enabled)
		note(&signs->cryptodisk_origin, path);
	words_append(&always, usually.text);
	cmdline_parse(cmdline, path, always.text);
}
