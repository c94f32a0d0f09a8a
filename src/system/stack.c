// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/stack.h"

#include <glob.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "measure/sysfile.h"
#include "system/mounts.h"
#include "system/words.h"

/* Far more layers than any system has. */
#define DEPTH_MAX 16
#define LUKS_MAPPING "CRYPT-LUKS"

/* Fills `out` even if nothing matches. Returns false if it could not look. */
static bool find_all(glob_t *out, const char *directory, const char *pattern)
{
	struct line path;

	*out = (glob_t){ 0 };
	return path_printf(&path, "%s/%s", directory, pattern) == 0 &&
	       glob(path.text, 0, NULL, out) != GLOB_NOSPACE;
}

/* The kernel's name for /dev/mapper/NAME, such as dm-3, or "". */
static struct label find_mapping(const char *kernel, const char *name)
{
	CLEANUP(globfree) glob_t devices;

	find_all(&devices, kernel, "sys/class/block/dm-*");
	for (size_t i = 0; i < devices.gl_pathc; i++)
		if (text_equal(sysfile_text(devices.gl_pathv[i], "dm/name", "").text, name))
			return label_printf("%s", basename(devices.gl_pathv[i]));
	return (struct label){ "" };
}

/* Several ways may lead to one mapping, as from a thin pool's data and its metadata. */
static void note_volume(const char *directory, struct stack *stack)
{
	struct line uuid = sysfile_text(directory, "dm/uuid", "");
	struct line name = sysfile_text(directory, "dm/name", "");

	/* The mapping's own UUID is CRYPT-LUKS2-, the header's without dashes, and its name. */
	if (!text_starts_with(uuid.text, LUKS_MAPPING) ||
	    strlen(uuid.text) <= strlen(LUKS_MAPPING "2-"))
		return;
	for (size_t i = 0; i < stack->uuid_count; i++)
		if (text_equal(stack->mappings[i], name.text))
			return;
	TEXT_COPY(stack->mappings[stack->uuid_count], name.text);
	stack->uuids[stack->uuid_count++] =
		label_printf("%.32s", uuid.text + strlen(LUKS_MAPPING "2-"));
}

/* Returns whether all that lies beneath the device is known. */
// NOLINTNEXTLINE(misc-no-recursion): DEPTH_MAX bounds it
static bool descend(const char *directory, int depth, struct stack *stack)
{
	CLEANUP(globfree) glob_t slaves;
	struct line disk;
	bool complete = true;

	/* A loop device's file may lie anywhere. */
	if (!find_all(&slaves, directory, "slaves/*") || depth == DEPTH_MAX ||
	    stack->uuid_count == STACK_VOLUMES_MAX || access(directory, F_OK) < 0 ||
	    *sysfile_text(directory, "loop/backing_file", "").text)
		return false;
	note_volume(directory, stack);
	if (*sysfile_text(directory, "partition", "").text)
		return path_printf(&disk, "%s/..", directory) == 0 &&
		       descend(disk.text, depth + 1, stack);
	for (size_t i = 0; i < slaves.gl_pathc; i++)
		complete &= descend(slaves.gl_pathv[i], depth + 1, stack);
	return complete;
}

/* btrfs mounts one of its devices by name, and has a device number of its own. */
static bool descend_btrfs(const char *kernel, const char *source, struct stack *stack)
{
	struct label device = label_of(basename(source));
	CLEANUP(globfree) glob_t named;
	CLEANUP(globfree) glob_t members = { 0 };
	bool complete = true;

	if (text_starts_with(source, MAPPER))
		device = find_mapping(kernel, basename(source));
	find_all(&named, kernel, line_printf("sys/fs/btrfs/*/devices/%s", device.text).text);
	if (!*device.text || named.gl_pathc != 1)
		return false;
	*strrchr(named.gl_pathv[0], '/') = '\0';
	find_all(&members, named.gl_pathv[0], "*");
	for (size_t i = 0; i < members.gl_pathc; i++)
		complete &= descend(members.gl_pathv[i], 0, stack);
	return complete;
}

static bool descend_mount(const char *kernel, const struct mount *mount, struct stack *stack)
{
	struct line device;

	if (text_equal(mount->type.text, "btrfs"))
		return descend_btrfs(kernel, mount->source.text, stack);
	return path_printf(&device, "%s/sys/dev/block/%s", kernel, mount->numbers.text) == 0 &&
	       descend(device.text, 0, stack);
}

static bool is_partition(const struct device_name *name)
{
	static const char *const disks[] = { "/dev/sd", "/dev/vd", "/dev/xvd", "/dev/nvme",
					     "/dev/mmcblk" };

	for (size_t i = 0; name->kind == NAME_PATH && i < ARRAY_SIZE(disks); i++)
		if (text_starts_with(name->value.text, disks[i]))
			return true;
	return name->kind == NAME_PARTUUID || name->kind == NAME_PARTLABEL;
}

/* Without the kernel, only a crypttab's name, a partition or FAT says what lies beneath. */
static void believe_fstab(const struct mount *line, const struct named_volumes *volumes,
			  struct stack *out)
{
	struct device_name source = device_name_parse(line->source.text);
	const char *mapping = text_without(line->source.text, MAPPER);
	const struct named_volume *volume = named_volumes_by_name(volumes, mapping);
	bool is_alone = !text_equal(line->type.text, "btrfs");

	out->origin = line_printf("/etc/fstab");
	out->source = source;
	out->complete = (is_alone && is_partition(&source)) ||
			(text_equal(line->type.text, "vfat") && source.kind != NAME_PATH);
	if (!volume || mapping == line->source.text)
		return;
	out->name = volume->name;
	out->complete = is_alone && (is_partition(&volume->device) ||
				     !text_starts_with(volume->device.value.text, "/dev/"));
}

void stack_read(struct root *root, const char *kernel, const struct named_volumes *volumes,
		const char *directory, struct stack *out)
{
	struct mount listed = mounts_find_in_fstab(root, directory), mount;
	bool has_own = strlen(listed.point.text) > 1;
	struct line path, point;
	/* A mount from outside the root only says where a copy of the system lies. */
	bool mounted = root_resolve(root, directory, &path) == 0 &&
		       mounts_find(kernel, path.text, &mount) &&
		       path_lies_in(mount.point.text, root->directory.text);

	*out = (struct stack){ .is_own = text_equal(listed.point.text, directory) };
	if (has_own && (!mounted || root_resolve(root, listed.point.text, &point) != 0 ||
			!path_lies_in(mount.point.text, point.text))) {
		out->unmounted = mounted || !root_has_any(root, listed.point.text, "*");
		mounted = false;
	}
	if (!mounted) {
		believe_fstab(&listed, volumes, out);
		return;
	}
	out->is_mounted = true;
	out->complete = descend_mount(kernel, &mount, out);
	out->origin = line_printf("/proc/self/mountinfo");
	if (!out->complete && !out->uuid_count)
		believe_fstab(&listed, volumes, out);
}

/* For a source of fstab, or a device or a file of /proc/swaps. */
static void descend_source(const char *kernel, const char *source, struct stack *stack)
{
	struct device_name name = device_name_parse(source);
	struct line path = name.kind == NAME_PATH ? name.value : device_name_link(&name);
	CLEANUP(free_pointer) char *real = NULL;
	struct label device;

	if (!text_starts_with(path.text, "/dev/"))
		return;
	real = realpath(path.text, NULL);
	device = label_of(basename(real ?: path.text));
	if (text_starts_with(path.text, MAPPER))
		device = find_mapping(kernel, basename(path.text));
	if (*device.text && path_printf(&path, "%s/sys/class/block/%s", kernel, device.text) == 0)
		descend(path.text, 0, stack);
}

/* This touches no file system, since one on a network may hang. */
static void descend_point(const struct root *root, const char *kernel, const char *point,
			  struct stack *stack)
{
	struct mount mount;
	struct line path;

	if (*point == '/' && path_printf(&path, "%s%s", root->directory.text, point) == 0 &&
	    mounts_find(kernel, path.text, &mount) &&
	    path_lies_in(mount.point.text, root->directory.text))
		descend_mount(kernel, &mount, stack);
}

void stack_read_all(struct root *root, const char *kernel, struct stack *out)
{
	/* systemd finds these by the type of their partition. */
	static const char *const points[] = { "/",    "/boot",    "/home", "/srv",
					      "/usr", "/var/tmp", "/var" };
	CLEANUP(close_file) FILE *swaps = sysfile_open(kernel, "proc/swaps");

	*out = (struct stack){ 0 };
	FOR_EACH (point, points, ARRAY_SIZE(points))
		descend_point(root, kernel, *point, out);
	FOR_EACH (line, root->fstab, root->fstab_count) {
		descend_point(root, kernel, line->point.text, out);
		descend_source(kernel, line->source.text, out);
	}
	for (struct line swap;
	     swaps && root_is_running(root) && fscanf(swaps, " %1023s%*[^\n]", swap.text) == 1;) {
		descend_point(root, kernel, words_unescape(swap.text).text, out);
		descend_source(kernel, swap.text, out);
	}
}

void stack_read_open(const char *kernel, struct stack *out)
{
	CLEANUP(globfree) glob_t devices;

	*out = (struct stack){ 0 };
	out->complete = find_all(&devices, kernel, "sys/class/block/*") && devices.gl_pathc;
	for (size_t i = 0; i < devices.gl_pathc && out->uuid_count < STACK_VOLUMES_MAX; i++)
		note_volume(devices.gl_pathv[i], out);
}

bool stack_read_path(const char *kernel, const char *path, struct stack *out)
{
	CLEANUP(free_pointer) char *real = realpath(path, NULL);
	struct mount mount = { 0 };
	struct stat file;

	if (!real || stat(real, &file) < 0)
		return false;
	if (S_ISBLK(file.st_mode))
		mount.numbers = label_printf("%u:%u", major(file.st_rdev), minor(file.st_rdev));
	else if (!S_ISDIR(file.st_mode) || !mounts_find(kernel, real, &mount) ||
		 !text_equal(mount.point.text, real))
		return false;
	*out = (struct stack){ 0 };
	out->complete = descend_mount(kernel, &mount, out);
	return true;
}

bool stack_has(const struct stack *stack, const char *uuid, const char *name)
{
	for (size_t i = 0; i < stack->uuid_count; i++)
		if (uuid_equal(stack->uuids[i].text, uuid))
			return true;
	return *name && text_equal(stack->name.text, name);
}

bool stack_find_backing(const char *kernel, const char *name, struct line *out_path)
{
	CLEANUP(globfree) glob_t slaves = { 0 };
	struct line directory, mapping;

	if (path_printf(&directory, "%s/sys/class/block/%s", kernel,
			find_mapping(kernel, name).text) < 0 ||
	    !text_starts_with(sysfile_text(directory.text, "dm/uuid", "").text, LUKS_MAPPING))
		return false;
	/* With authenticated encryption, a dm-integrity device lies in between. */
	do {
		globfree(&slaves);
		if (!find_all(&slaves, directory.text, "slaves/*") || slaves.gl_pathc != 1 ||
		    path_printf(&directory, "%s", slaves.gl_pathv[0]) < 0)
			return false;
	} while (
		text_starts_with(sysfile_text(directory.text, "dm/uuid", "").text, "CRYPT-SUBDEV"));
	/* The number in dm-3 depends on the order in which the boot made its mappings. */
	mapping = sysfile_text(directory.text, "dm/name", "");
	if (*mapping.text)
		return path_printf(out_path, MAPPER "%s", mapping.text) == 0;
	return path_printf(out_path, "/dev/%s", basename(directory.text)) == 0;
}
