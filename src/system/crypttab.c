// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/crypttab.h"

#include "system/words.h"

#define INITRAMFS_CRYPTTAB "/etc/crypttab.initramfs"

static int parse_line(const struct table_line *line, const char *path, struct named_volume *out)
{
	const char *device = line->fields[1].text;

	*out = named_volume_new(words_unescape(device).text, path);
	/* The escapes in a path under /dev/disk are part of the name. */
	if (text_starts_with(device, "/dev/disk/") && strstr(device, "\\x"))
		out->device = device_name_parse(device);
	if (line->too_long || (out->device.kind == NAME_PATH && *device != '/'))
		*out->device.value.text = '\0';
	if (line->too_long)
		return fail(-EINVAL, "a field is longer than %d bytes", MESSAGE_MAX - 1);
	if (!*device)
		return fail(-EINVAL, "it has a name and no device");
	if (!*out->device.value.text)
		return fail(-EINVAL, "the second field is not a path, UUID=, LABEL=, PARTUUID= or "
				     "PARTLABEL=");
	out->name = words_unescape(line->fields[0].text);
	out->in_initramfs = text_equal(path, INITRAMFS_CRYPTTAB);
	out->of_table = true;
	named_volume_set_key(out, words_unescape(line->fields[2].text).text);
	out->key.must_exist = !text_starts_with(out->key.path.text, "/run/");
	return named_volume_set_options(out, line->fields[3].text);
}

void crypttab_parse(struct root *root, const char *path, const char *text,
		    struct named_volumes *volumes)
{
	struct table_reader reader = { text, 0 };
	struct named_volume volume;
	struct table_line line;

	for (size_t count = 0; words_next_table_line(&reader, &line); count++) {
		if (count == SYSTEM_VOLUMES_MAX) {
			root_record_problem(root, path, "it has more than %d entries",
					    SYSTEM_VOLUMES_MAX);
			return;
		}
		if (parse_line(&line, path, &volume) < 0)
			root_record_problem(root, path, "line %zu: %s", reader.line_number,
					    failure_message());
		if (!*volume.device.value.text || !named_volume_is_luks(&volume))
			continue;
		if (named_volumes_add(volumes, &volume) < 0)
			root_record_problem(root, path, "line %zu: %s", reader.line_number,
					    failure_message());
	}
}

/* Each line has a device, which may have another name by now, and its UUID. */
static void read_heads(struct root *root, struct named_volumes *volumes)
{
	CLEANUP(free_pointer) char *text = root_read(root, HEADS_VOLUMES);
	struct table_reader reader = { text, 0 };

	for (struct table_line line; words_next_table_line(&reader, &line);) {
		struct named_volume volume = named_volume_new(line.fields[0].text, HEADS_VOLUMES);

		if (*line.fields[1].text)
			volume.device = (struct device_name){ NAME_UUID, line.fields[1] };
		volume.by_heads = volume.in_initramfs = true;
		if (named_volumes_add(volumes, &volume) < 0) {
			root_record_problem(root, HEADS_VOLUMES, "%s", failure_message());
			return;
		}
	}
}

static void read_table(struct root *root, const char *path, __typeof__(crypttab_parse) *parse,
		       struct named_volumes *volumes)
{
	CLEANUP(free_pointer) char *text = root_read(root, path);

	parse(root, path, text, volumes);
}

void crypttab_read(struct root *root, struct named_volumes *volumes)
{
	/* Each further instance of OpenRC's service has a file with the instance's name. */
	CLEANUP(root_listing_free)
	struct root_listing instances = root_list(root, "/etc/init.d", "dmcrypt.*");
	struct line path;

	read_table(root, INITRAMFS_CRYPTTAB, crypttab_parse, volumes);
	read_table(root, "/etc/crypttab", crypttab_parse, volumes);
	read_table(root, "/etc/conf.d/dmcrypt", dmcrypt_parse, volumes);
	FOR_EACH (instance, instances.paths, instances.count)
		if (path_printf(&path, "/etc/conf.d/%s", basename(instance->text)) == 0)
			read_table(root, path.text, dmcrypt_parse, volumes);
	read_heads(root, volumes);
}
