// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/parameters.h"

#include "system/words.h"

#define CREDENTIAL "cryptsetup.passphrase:"

struct line parameters_value(const char *text, const char *name)
{
	struct line found = { "" };

	for (struct line word; words_next_parameter(&text, &word);)
		if (words_value_of(word.text, name))
			found = line_printf("%s", words_value_of(word.text, name));
	return found;
}

/* `r` is what came of reading the volume, which counts all the same. */
static int add_volume(const struct cmdline_reader *reader, const char *word,
		      struct named_volume *volume, int r)
{
	if (!*volume->device.value.text || strchr(volume->device.value.text, '$'))
		return fail(-EINVAL, "%s names no device that can be found", word);
	if (!named_volume_is_luks(volume))
		return r;
	volume->in_initramfs = volume->on_cmdline = true;
	volume->may_be_gone = reader->kind == LINE_OLD;
	if (extras_add(reader->extras, volume) < 0)
		return -EINVAL;
	if (reader->kind == LINE_OTHER)
		return r;
	reader->extras->has_own_line = true;
	return named_volumes_add(reader->volumes, volume) < 0 ? -EINVAL : r;
}

/* The value of a parameter that systemd takes with and without "rd.". */
static const char *luks_value(const char *word, const char *name)
{
	return words_value_of(text_without(word, "rd."), label_printf("luks.%s", name).text);
}

/* What follows "UUID=" in a parameter for one volume, with that UUID in `out`. Otherwise NULL. */
static const char *split_uuid(const char *value, struct line *out)
{
	size_t length = value ? strspn(value, "0123456789abcdefABCDEF-") : 0;

	if (length < 32 || value[length] != '=')
		return NULL;
	*out = line_printf("%.*s", (int)length, value);
	return value + length + 1;
}

/* The last value of a parameter for this UUID or, where `shared`, of those for all volumes. */
static struct line luks_setting(const char *text, const char *name, const char *uuid, bool shared)
{
	struct line own = { "" }, for_all = { "" }, of;

	for (struct line word; words_next_parameter(&text, &word);) {
		const char *value = luks_value(word.text, name), *rest = split_uuid(value, &of);

		if (rest && uuid_starts_with(of.text, uuid))
			own = line_printf("%s", rest);
		else if (!rest && value && shared)
			for_all = line_printf("%s", value);
	}
	return *own.text ? own : for_all;
}

/* The line of a crypttab that systemd takes for this UUID, or NULL. */
static struct named_volume *find_line(const struct cmdline_reader *reader, struct line uuid)
{
	struct named_volume *line =
		named_volumes_find(reader->volumes, &(struct device_name){ NAME_UUID, uuid });

	if (!line || !line->of_table)
		line = named_volumes_by_name(reader->volumes,
					     line_printf("luks-%s", uuid.text).text);
	return line && line->of_table ? line : NULL;
}

/* rd.luks.options=UUID=OPTIONS takes the place of the options in the crypttab. */
static int replace_options(const char *origin, const char *options, struct named_volume *line)
{
	const struct named_volume old = *line;

	*line = named_volume_new("", origin);
	line->name = old.name;
	line->device = old.device;
	line->in_initramfs = old.in_initramfs;
	line->on_cmdline = old.on_cmdline;
	line->of_table = line->options_are_final = true;
	named_volume_set_key(line, old.key.path.text);
	line->key.must_exist = old.key.must_exist;
	return named_volume_set_options(line, options);
}

/* They are an extra too: an add-on names no volume, and an image may lack the system's crypttab. */
static int read_options(const struct cmdline_reader *reader, const char *origin, const char *text,
			const char *value)
{
	struct named_volume extra = named_volume_new("", origin), *line = NULL;
	struct line uuid = { "" }, options = line_printf("%s", value);
	int r;

	if (split_uuid(value, &uuid)) {
		extra.device = (struct device_name){ NAME_UUID, uuid };
		options = luks_setting(text, "options", uuid.text, false);
		line = find_line(reader, uuid);
	}
	r = named_volume_set_options(&extra, options.text);
	if (line && !line->options_are_final && reader->kind != LINE_OTHER)
		r = replace_options(origin, options.text, line);
	return extras_add(reader->extras, &extra) < 0 ? -EINVAL : r;
}

/* dracut takes each rd.luks.key=PATH:DEVICE:VOLUME, and needs no other parameter for it. */
static int read_key(const struct cmdline_reader *reader, const char *origin, const char *text,
		    const char *value)
{
	struct named_volume extra = named_volume_new("", origin), as_set = extra;
	struct line uuid = { "" };

	named_volume_set_key(&extra, split_uuid(value, &uuid) ?: value);
	if (*uuid.text)
		extra.device = (struct device_name){ NAME_UUID, uuid };
	/* read_options() reports a bad one. */
	named_volume_set_options(&as_set, luks_setting(text, "options", uuid.text, true).text);
	extra.key.offset = as_set.key.offset;
	extra.key.size = as_set.key.size;
	return extras_add(reader->extras, &extra);
}

/* rd.luks.uuid=UUID, rd.luks.name=UUID=NAME and rd.luks.partuuid=UUID. */
static int from_luks_uuid(const struct cmdline_reader *reader, const char *text, const char *value,
			  enum name_kind kind, struct named_volume *out)
{
	const char *start = text_without(text_without(value, "keysource:"), "luks-");
	struct line uuid = line_printf("%.*s", (int)strcspn(start, "="), start);
	struct line data = luks_setting(text, "data", uuid.text, false);
	struct named_volume *line = find_line(reader, uuid);

	out->device = (struct device_name){ kind, uuid };
	if (*data.text)
		out->device = device_name_parse(data.text);
	out->name = luks_setting(text, "name", uuid.text, false);
	if (!*out->name.text)
		out->name = line_printf("luks-%s", uuid.text);
	/* systemd takes no key from here beside a crypttab, but dracut's own scripts do. */
	named_volume_set_key(out, luks_setting(text, "key", uuid.text, true).text);
	if (line) {
		out->device = line->device;
		return 0;
	}
	return named_volume_set_options(out, luks_setting(text, "options", uuid.text, true).text);
}

/* Quotes or base64 may hide the true key, so it also counts as one that is not seen. */
static int read_credential(const struct cmdline_reader *reader, const char *origin,
			   const char *word)
{
	const char *value = strchr(word, '='), *name = "systemd.set_credential=";

	if (!value || !text_starts_with(value, "=" CREDENTIAL))
		return 0;
	value += strlen("=" CREDENTIAL);
	if (!text_starts_with(word, name)) {
		name = "systemd.set_credential_binary=";
		value = NULL;
	}
	return extras_add_sealed_key(reader->extras, origin, name)
		       ?: extras_add_key(reader->extras, origin, name, value);
}

int parameters_read_systemd(const struct cmdline_reader *reader, const char *origin,
			    const char *text, const char *word)
{
	const char *uuid = luks_value(word, "uuid") ?: luks_value(word, "name");
	const char *partition = luks_value(word, "partuuid");
	struct named_volume volume = named_volume_new("", origin);

	if (luks_value(word, "options"))
		return read_options(reader, origin, text, luks_value(word, "options"));
	if (luks_value(word, "key"))
		return read_key(reader, origin, text, luks_value(word, "key"));
	if (text_starts_with(word, "systemd."))
		return read_credential(reader, origin, word);
	if (!uuid && !partition)
		return 0;
	return add_volume(reader, word, &volume,
			  from_luks_uuid(reader, text, uuid ?: partition,
					 uuid ? NAME_UUID : NAME_PARTUUID, &volume));
}

/* cryptkey=rootfs:PATH is a file of the image, and all else is on a device. */
static void set_cryptkey(const char *value, struct named_volume *out)
{
	if (text_starts_with(value, "rootfs:"))
		named_volume_set_key(out, value + strlen("rootfs:"));
	else
		out->key = (struct key_file){ line_printf("%s", value), .elsewhere = true };
}

/* cryptdevice=DEVICE:NAME:OPTIONS. A colon in the device has a backslash. */
int parameters_read_cryptdevice(const struct cmdline_reader *reader, const char *origin,
				const char *text, const char *word)
{
	const char *value = words_value_of(word, "cryptdevice");
	struct named_volume volume = named_volume_new("", origin);
	struct line key = parameters_value(text, "cryptkey");

	if (*key.text)
		set_cryptkey(key.text, &volume);
	else if (root_has(reader->root, USUAL_KEY_FILE))
		named_volume_set_key(&volume, USUAL_KEY_FILE);
	/* Without cryptdevice=, the hook opens the device of root=. */
	if (!value && *key.text && !*parameters_value(text, "cryptdevice").text &&
	    !*parameters_value(text, "cryptroot").text)
		return extras_add(reader->extras, &volume);
	if (!value)
		return 0;
	volume.device = device_name_parse(words_unescape_until(&value, ':').text);
	value = text_without(value, ":");
	volume.name = line_printf("%.*s", (int)strcspn(value, ":"), value);
	named_volume_note_options(&volume, text_without(value + strcspn(value, ":"), ":"));
	return add_volume(reader, word, &volume, 0);
}

/* cryptroot=DEVICE. A bare cryptkey is cryptkey=yes. */
int parameters_read_cryptroot(const struct cmdline_reader *reader, const char *origin,
			      const char *text, const char *word)
{
	struct named_volume volume;
	struct line key = { "" };

	if (!words_value_of(word, "cryptroot"))
		return 0;
	volume = named_volume_new(words_value_of(word, "cryptroot"), origin);
	volume.name = parameters_value(text, "cryptdm");
	volume.header = parameters_value(text, "cryptheader");
	for (struct line other; words_next_parameter(&text, &other);)
		if (text_is_among(other.text, " cryptkey "))
			key = line_printf("%s", words_value_of(other.text, "cryptkey") ?: "yes");
	named_volume_set_key(&volume, text_equal(key.text, "yes") ? USUAL_KEY_FILE : key.text);
	volume.key.elsewhere |= text_starts_with(key.text, "EXEC=");
	return add_volume(reader, word, &volume, 0);
}

/* crypt_root=DEVICE or crypt_swap=DEVICE. genkernel mounts a device for their files. */
int parameters_read_genkernel(const struct cmdline_reader *reader, const char *origin,
			      const char *text, const char *word)
{
	struct named_volume volume;
	struct label role;

	if (!text_starts_with(word, "crypt_") || !strchr(word, '='))
		return 0;
	role = label_printf("%.4s", word + strlen("crypt_"));
	volume = named_volume_new(strchr(word, '=') + 1, origin);
	volume.name = line_printf("%s", role.text);
	volume.header = parameters_value(text, label_printf("%s_header", role.text).text);
	volume.header_elsewhere = *volume.header.text;
	volume.key.path = parameters_value(text, label_printf("%s_key", role.text).text);
	volume.key.elsewhere = *volume.key.path.text;
	return add_volume(reader, word, &volume, 0);
}

/* cryptopts=source=DEVICE,target=NAME,key=FILE,OPTIONS. */
int parameters_read_cryptopts(const struct cmdline_reader *reader, const char *origin,
			      const char *text, const char *word)
{
	const char *value = words_value_of(word, "cryptopts"), *rest = value;
	struct named_volume volume = named_volume_new("", origin);

	(void)text;
	if (!value)
		return 0;
	for (struct line option; words_next_option(&rest, &option);) {
		if (words_value_of(option.text, "source"))
			volume.device = device_name_parse(words_value_of(option.text, "source"));
		if (words_value_of(option.text, "target"))
			volume.name = line_printf("%s", words_value_of(option.text, "target"));
		if (words_value_of(option.text, "key"))
			named_volume_set_key(&volume, words_value_of(option.text, "key"));
	}
	return add_volume(reader, word, &volume, named_volume_set_options(&volume, value));
}
