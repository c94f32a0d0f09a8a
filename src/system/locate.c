// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/locate.h"

#include <blkid.h>
#include <ctype.h>
#include <sys/stat.h>

#include "luks/signature.h"

static bool is_block_device(const char *path)
{
	struct stat file;

	return stat(path, &file) == 0 && S_ISBLK(file.st_mode);
}

/* /dev is this machine's, and all else is under the root. Returns 0, or errno's value. */
static int resolve_path(const struct root *root, const char *path, struct line *out)
{
	if (!root_is_running(root) && !text_starts_with(path, "/dev/"))
		return root_resolve(root, path, out);
	if (path_printf(out, "%s", path) < 0)
		return ENAMETOOLONG;
	if (access(path, F_OK) < 0)
		return errno;
	return root_is_running(root) || is_block_device(path) ? 0 : ENOTBLK;
}

/* libblkid compares text, and GRUB's files have their UUIDs without dashes. */
static struct line usual_uuid(const char *text)
{
	struct line uuid = line_printf("%s", text);

	if (strlen(text) == 32 && !strchr(text, '-'))
		uuid = line_printf("%.8s-%.4s-%.4s-%.4s-%s", text, text + 8, text + 12, text + 16,
				   text + 20);
	for (char *digit = uuid.text; *digit; digit++)
		*digit = (char)tolower((unsigned char)*digit);
	return uuid;
}

static int resolve(const struct root *root, const struct device_name *name, struct line *out)
{
	CLEANUP(free_pointer) char *path = NULL;
	struct line value = name->value;
	blkid_cache cache;

	if (name->kind == NAME_PATH)
		return resolve_path(root, value.text, out);
	if (name->kind == NAME_UUID || name->kind == NAME_PARTUUID)
		value = usual_uuid(value.text);
	/* With the usual cache file, a lookup would write to it. */
	if (blkid_get_cache(&cache, "/dev/null") < 0)
		return ENOMEM;
	path = blkid_evaluate_tag(device_name_tag(name->kind), value.text, &cache);
	blkid_put_cache(cache);
	if (!path)
		return ENOENT;
	return path_printf(out, "%s", path) < 0 ? ENAMETOOLONG : 0;
}

static int refuse_missing(const struct device_name *name, int cause)
{
	if (name->kind != NAME_PATH && cause == ENOENT)
		return fail(-ENODEV, "no device has %s%s", device_name_text(name).text,
			    geteuid() ? ", among those that this user can see" : "");
	return fail(-ENODEV, "cannot open %s: %s", device_name_text(name).text, strerror(cause));
}

static int follow_header(const struct system *system, const struct named_volume *volume,
			 struct location *out)
{
	struct device_name name = device_name_parse(volume->header.text);
	struct line origin = system_file(system, &volume->origin);
	int cause;

	out->header_path = out->path;
	if (!*volume->header.text)
		return 0;
	if (volume->header_elsewhere)
		return fail(-ENODEV,
			    "%s puts the header of %s on another device, at %s. Mount that, and "
			    "name the header file instead.",
			    origin.text, out->path.text, volume->header.text);
	cause = resolve(&system->root, &name, &out->header_path);
	if (cause)
		return fail(-ENODEV, "cannot open the header %s that %s names: %s",
			    volume->header.text, origin.text, strerror(cause));
	return 0;
}

int locate_named(const struct system *system, const struct named_volume *volume,
		 struct location *out, bool *out_absent)
{
	int cause = resolve(&system->root, &volume->device, &out->path);

	*out_absent = cause == ENOENT;
	if (!cause)
		return follow_header(system, volume, out);
	out->path = out->header_path = device_name_text(&volume->device);
	return refuse_missing(&volume->device, cause);
}

struct file_id locate_file_id(const char *path)
{
	struct stat file;

	if (stat(path, &file) < 0)
		return (struct file_id){ 0 };
	if (S_ISBLK(file.st_mode))
		return (struct file_id){ file.st_rdev, 0 };
	return (struct file_id){ file.st_dev, file.st_ino };
}

static struct file_id identify(const struct root *root, const struct device_name *name)
{
	struct line path;

	if (name->kind == NAME_PARTUUID || name->kind == NAME_PARTLABEL)
		return locate_file_id(device_name_link(name).text);
	if (name->kind != NAME_PATH || !*name->value.text ||
	    resolve_path(root, name->value.text, &path))
		return (struct file_id){ 0 };
	return locate_file_id(path.text);
}

static void identify_lines(const struct root *root, struct named_volumes *lines)
{
	FOR_EACH (line, lines->all, lines->count) {
		const struct device_name header = device_name_parse(line->header.text);

		line->device_id = identify(root, &line->device);
		line->header_id = identify(root, &header);
	}
}

void locate_identify(struct system *system)
{
	identify_lines(&system->root, &system->volumes);
	identify_lines(&system->root, &system->extras.lines);
}

/* A volume's identity, with what is read from its partition table once it is needed. */
struct match {
	const struct identity *identity;
	struct file_id device_id, header_id;
	struct partition_names partition;
	bool has_partition;
};

static struct match match_of(const struct identity *identity)
{
	return (struct match){ identity, locate_file_id(identity->location->path.text),
			       locate_file_id(identity->location->header_path.text),
			       .has_partition = false };
}

static bool is_named_by_tag(struct match *match, const struct device_name *name)
{
	const char *value = name->value.text;

	if (!*value || name->kind == NAME_PATH)
		return false;
	if (name->kind == NAME_UUID)
		return uuid_starts_with(match->identity->uuid, value);
	if (name->kind == NAME_LABEL)
		return text_equal(match->identity->label, value);
	if (!match->has_partition && is_block_device(match->identity->location->path.text))
		match->partition = signature_partition_names(match->identity->location->path.text);
	match->has_partition = true;
	if (name->kind == NAME_PARTUUID)
		return uuid_equal(match->partition.uuid.text, value);
	return text_equal(match->partition.label.text, value);
}

static bool has_header(struct match *match, const struct named_volume *volume)
{
	const struct location *location = match->identity->location;

	if (!*volume->header.text)
		return text_equal(location->header_path.text, location->path.text);
	return file_id_equal(volume->header_id, match->header_id) ||
	       is_named_by_tag(match,
			       (struct device_name[]){ device_name_parse(volume->header.text) });
}

static bool describes(struct match *match, const struct named_volume *volume)
{
	return file_id_equal(volume->device_id, match->device_id) ||
	       is_named_by_tag(match, &volume->device) ||
	       (*volume->header.text && has_header(match, volume));
}

void locate_extras(const struct system *system, const struct identity *identity,
		   void (*visit)(void *context, const struct named_volume *line), void *context)
{
	struct match match = match_of(identity);

	FOR_EACH (line, system->extras.lines.all, system->extras.lines.count)
		if (!*line->device.value.text || describes(&match, line))
			visit(context, line);
}

void key_files_add(struct key_files *keys, const struct key_file *key)
{
	if (!*key->path.text)
		return;
	for (size_t i = 0; i < keys->count; i++)
		if (key_file_equal(keys->all[i], key))
			return;
	if (keys->count < NAMED_KEYS_MAX)
		keys->all[keys->count++] = key;
	else
		keys->is_past_limit = true;
}

bool locate_in_system(const struct system *system, const struct identity *identity,
		      struct named_volume *out, struct key_files *out_keys)
{
	struct match match = match_of(identity);
	bool found = false, header_has_line = false, tries_several = false;

	*out = named_volume_new("", "");
	FOR_EACH (volume, system->volumes.all, system->volumes.count)
		header_has_line |=
			volume->of_table && describes(&match, volume) && has_header(&match, volume);
	FOR_EACH (volume, system->volumes.all, system->volumes.count) {
		/* With another header, the same device is another volume. */
		if (!describes(&match, volume) ||
		    (header_has_line && volume->of_table && !has_header(&match, volume)))
			continue;
		if (!found)
			*out = *volume;
		tries_several |= volume->keyslot != out->keyslot &&
				 text_equal(volume->origin.text, out->origin.text);
		named_volume_merge(out, volume);
		found = true;
		if (volume->keyslot >= 0)
			out->pinned |= 1U << volume->keyslot;
		out->key.elsewhere |= volume->key.elsewhere;
		key_files_add(out_keys, &volume->key);
	}
	if (tries_several)
		out->keyslot = -1;
	return found;
}

bool locate_holds_luks(const char *path)
{
	CLEANUP(device_close) struct device device = DEVICE_CLOSED;

	return device_open(path, DEVICE_LOOK, &device) == 0 && signature_is_luks(&device) > 0;
}

/* A file of that name wins, and so does a LUKS volume inside the mapping. */
static int locate_device(const struct system *system, const char *operand, struct location *out)
{
	const char *name = text_without(operand, MAPPER);
	bool is_mapper = name != operand;
	const struct named_volume *named = named_volumes_by_name(&system->volumes, name);
	/* A rescue system may have a mapping of its own by the same name. */
	bool is_foreign = named && !is_mapper && !root_is_running(&system->root);
	struct device_name device = named ? named->device : device_name_parse(operand);
	struct stat file;
	int cause = 0;

	if (is_mapper && locate_holds_luks(operand))
		return 0;
	if (!is_mapper && stat(operand, &file) == 0 && !S_ISDIR(file.st_mode))
		return 0;
	if (!is_foreign && stack_find_backing(system->kernel_directory.text, name, &out->path))
		return 0;
	if (named || device.kind != NAME_PATH)
		cause = resolve(&system->root, &device, &out->path);
	else if (access(operand, F_OK) < 0)
		cause = errno;
	if (!cause)
		return 0;
	/* A report of the failure names what the user did. */
	path_printf(&out->path, "%s", operand);
	return refuse_missing(&device, cause);
}

/* Completes a location that has its device. */
static int locate_header(const struct system *system, const char *operand, const char *header,
			 struct location *out)
{
	const struct identity identity = { out, "", "" };
	struct match match;
	const struct named_volume *named =
		named_volumes_by_name(&system->volumes, text_without(operand, MAPPER));
	struct key_files unused = { 0 };
	struct named_volume volume;

	if (header)
		return 0;
	out->header_path = out->path;
	match = match_of(&identity);
	if (named && *named->header.text && describes(&match, named))
		return follow_header(system, named, out);
	if (!locate_in_system(system, &identity, &volume, &unused))
		return 0;
	return follow_header(system, &volume, out);
}

/* A RAID member or a damaged header still has the magic, and what cannot be read may have it. */
static bool may_hold_luks(const char *path)
{
	CLEANUP(device_close) struct device device = DEVICE_CLOSED;
	char magic[5] = "";

	return device_open(path, DEVICE_LOOK, &device) < 0 || signature_is_luks(&device) != 0 ||
	       device_read(&device, 0, magic, strlen("LUKS")) < 0 || text_equal(magic, "LUKS");
}

/* Returns 1 and fills `out_stack` if the operand is no volume, but may lie on some. */
static int locate(const struct system *system, const char *operand, const char *header,
		  struct location *out, struct stack *out_stack)
{
	int r;

	if (path_printf(&out->path, "%s", operand) < 0 ||
	    path_printf(&out->header_path, "%s", header ?: operand) < 0)
		return -ENODEV;
	r = locate_device(system, operand, out);
	if (r == 0)
		r = locate_header(system, operand, header, out);
	if (r < 0 || !text_equal(out->path.text, operand))
		return r;
	/* The data device of a detached header holds no LUKS either. */
	if (is_block_device(operand) &&
	    (!text_equal(out->header_path.text, operand) || may_hold_luks(operand)))
		return 0;
	return stack_read_path(system->kernel_directory.text, operand, out_stack);
}

static int refuse_stacked(const struct system *system, const char *operand,
			  const struct stack *stack)
{
	struct line volumes = { "" }, path;

	for (size_t i = 0; i < stack->uuid_count; i++) {
		line_add_item(&volumes, stack->mappings[i]);
		if (stack_find_backing(system->kernel_directory.text, stack->mappings[i], &path))
			line_append(&volumes, " (%s)", path.text);
	}
	return fail(-ENODEV,
		    "%s is not a LUKS device, but lies on the LUKS volume%s %s. Name the volume "
		    "itself.",
		    operand, text_plural(stack->uuid_count), volumes.text);
}

int locate_operand(const struct system *system, const char *operand, const char *header,
		   struct location *out)
{
	struct stack stack;
	int r = locate(system, operand, header, out, &stack);

	if (r > 0 && stack.uuid_count)
		return refuse_stacked(system, operand, &stack);
	return MIN(r, 0);
}

int locate_beneath(const struct system *system, const char *operand, const char *header,
		   struct location *out)
{
	struct stack stack;
	int r = locate(system, operand, header, out, &stack);

	if (r <= 0)
		return r;
	if (!stack.uuid_count)
		return fail(-ENODEV,
			    "%s is not a LUKS device, and lies on no LUKS volume that the kernel "
			    "shows; if it has a detached header, name that",
			    operand);
	if (stack.uuid_count > 1 ||
	    !stack_find_backing(system->kernel_directory.text, stack.mappings[0], &out->path))
		return refuse_stacked(system, operand, &stack);
	return locate_header(system, operand, header, out);
}
