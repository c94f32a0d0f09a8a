// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/places.h"

#include <fnmatch.h>
#include <libgen.h>
#include <sys/stat.h>

#include "base/array.h"
#include "system/mounts.h"
#include "system/words.h"

/* Enough for EFI/VENDOR/grub/PLATFORM and for ostree's folders. */
#define DEPTH_MAX 4
#define IMAGES_MAX 100

static const char *const place_paths[PLACES] = { "/boot", "/boot/efi", "/efi", "/boot/firmware" };

struct search {
	struct system *system;
	struct place *place;
	const struct cmdline_reader *cmdline;
};

/* `patterns` stand between spaces, and are for the end of the path. */
static bool matches(const char *path, const char *patterns)
{
	char *rest = strdupa(patterns);

	for (const char *pattern; (pattern = strsep(&rest, " "));) {
		const char *end = strrchr(path, '/');

		for (const char *slash = pattern; end > path && (slash = strchr(slash, '/'));
		     slash++)
			end = memrchr(path, '/', (size_t)(end - path));
		if (fnmatch(pattern, end + 1, FNM_CASEFOLD | FNM_PATHNAME) == 0)
			return true;
	}
	return false;
}

static const struct place *places_find(const struct system *system, const char *path)
{
	const struct place *found = NULL;

	FOR_EACH (place, system->places, PLACES)
		if (place->path && path_lies_in(path, place->path))
			found = place;
	return found;
}

static bool is_to_enter(const struct search *search, const char *directory)
{
	return places_find(search->system, directory) == search->place &&
	       !matches(directory, "lost+found");
}

/* Returns the open file, or -1. One that the firmware may start has to be readable. */
static int open_file(struct root *root, const char *path)
{
	int fd = root_open_file(root, path);

	if (fd < 0 && (strcasestr(path, "/EFI/") || matches(path, "*.efi")))
		root_record_problem(root, path, "%s", failure_message());
	return fd;
}

static bool starts_with_cpio(int fd)
{
	char start[6] = "";

	return pread(fd, start, 5, 0) > 0 && text_equal(start, "07070");
}

/* A compressed file may be anything, so only its name tells. */
static bool is_named_like_initramfs(const char *path)
{
	return matches(path, "*initr* *ramdisk* booster*.img *.cpio *.cpio.*") &&
	       !matches(path, "*.asc *.conf *.hmac *.sig *.sha* *.txt");
}

static void add_image(struct system *system, struct boot_image image)
{
	struct line real;
	struct stat file;

	if (!root_meet(&system->root, image.path.text) ||
	    root_resolve(&system->root, image.path.text, &real) || stat(real.text, &file) < 0)
		return;
	image.time = file.st_mtime;
	if (system->image_count == IMAGES_MAX)
		root_record_problem(&system->root, image.path.text, "there are more than %d images",
				    IMAGES_MAX);
	else if (!ARRAY_APPEND(system->images, system->image_count))
		root_record_problem(&system->root, image.path.text, "%s", failure_message());
	else
		system->images[system->image_count - 1] = image;
}

static void note(struct line *origin, const char *path)
{
	if (!*origin->text)
		*origin = line_printf("%s", path);
}

static bool visit_for_images(void *context, const char *path, bool is_directory)
{
	const struct search *search = context;
	struct boot_image image = { .path = line_printf("%s", path) };
	CLEANUP(close_fd) int fd = -1;
	struct pe pe;
	bool is_program;

	if (is_directory)
		return is_to_enter(search, path);
	fd = open_file(&search->system->root, path);
	is_program = pe_read(fd, &pe);
	if (is_program) {
		image.has_cmdline = pe_find(&pe, ".cmdline");
		image.has_initramfs = pe_find(&pe, ".initrd");
	} else {
		image.is_key = key_file_is_named_like_one(path);
		image.has_initramfs =
			!image.is_key && (is_named_like_initramfs(path) || starts_with_cpio(fd));
	}
	if (image.has_cmdline || image.has_initramfs || image.is_key)
		add_image(search->system, image);
	if (matches(path, "booster*.img"))
		note(&search->system->booster_origin, path);
	if (image.has_initramfs || (is_program && pe_find(&pe, ".linux")) ||
	    matches(path,
		    "vmlinu* kernel*.img *Image *Image-[0-9]* Image.gz entries/*.conf Linux/*.efi"))
		note(&search->place->kernel, path);
	if (matches(path, "grub.cfg extlinux.conf syslinux.cfg boot.scr"))
		note(&search->place->menu, path);
	return false;
}

static int compare_age(const void *a, const void *b)
{
	const struct boot_image *one = a, *other = b;

	if (one->is_key != other->is_key)
		return one->is_key - other->is_key;
	if (one->time != other->time)
		return one->time > other->time ? -1 : 1;
	return strcmp(one->path.text, other->path.text);
}

static void walk(struct search search, root_visitor *visit)
{
	FOR_EACH (place, search.system->places, PLACES) {
		search.place = place;
		root_walk(&search.system->root, place->path, DEPTH_MAX, visit, &search);
	}
}

void places_find_images(struct system *system)
{
	for (size_t i = 0; i < PLACES; i++)
		system->places[i].path = place_paths[i];
	walk((struct search){ .system = system }, visit_for_images);
	if (system->images)
		qsort(system->images, system->image_count, sizeof(*system->images), compare_age);
}

void places_read_cmdlines(const struct cmdline_reader *cmdline, struct system *system)
{
	bool is_old = false;

	FOR_EACH (image, system->images, system->image_count) {
		size_t known = system->volumes.count;
		CLEANUP(free_pointer) char *text = NULL;
		CLEANUP(close_fd) int fd = -1;
		struct pe pe;

		if (!image->has_cmdline)
			continue;
		fd = open_file(&system->root, image->path.text);
		if (pe_read(fd, &pe) &&
		    pe_load(fd, pe_find(&pe, ".cmdline"), CMDLINE_BYTES_MAX, &text) < 0)
			root_record_problem(&system->root, image->path.text, "%s",
					    failure_message());
		else if (text)
			cmdline_parse(cmdline, image->path.text, text);
		/* An old image may name a disk that is gone. */
		for (; is_old && known < system->volumes.count; known++)
			system->volumes.all[known].nofail = true;
		is_old = true;
	}
}

static bool visit_for_grub(void *context, const char *path, bool is_directory)
{
	const struct search *search = context;
	struct system *system = search->system;
	CLEANUP(close_fd) int program = -1;
	struct pe pe;

	if (is_directory) {
		if (matches(path, "grub grub2 EFI/*") && places_find(system, path) == search->place)
			grub_read_folder(search->cmdline, path, &system->grub);
		/* A platform's folder holds the images that grub-install has copied from. */
		return is_to_enter(search, path) && !matches(path, "grub/*-efi grub2/*-efi");
	}
	/* The firmware may start any file in an EFI folder. */
	if (strcasestr(path, "/EFI/") || matches(path, "*.efi"))
		program = root_open_file(&system->root, path);
	if (pe_read(program, &pe) && pe_find(&pe, "mods") && root_meet(&system->root, path) &&
	    grub_read_image(search->cmdline, search->place->path, path, program, &pe,
			    &system->grub) < 0) {
		root_record_problem(&system->root, path, "%s", failure_message());
		system->grub.has_unseen_image = true;
	}
	return false;
}

void places_read_grub(const struct cmdline_reader *cmdline, struct system *system)
{
	walk((struct search){ .system = system, .cmdline = cmdline }, visit_for_grub);
}

static bool grub_opens_any(const struct grub_signs *grub)
{
	return grub->opens.count || *grub->any_volume_origin.text;
}

static bool is_in_fstab(struct system *system, const char *directory)
{
	return text_equal(mounts_find_in_fstab(&system->root, directory).point.text, directory);
}

/* For a copy of a system, of which the kernel knows nothing and fstab too little. */
static bool shows_itself_plain(struct system *system, const struct place *place)
{
	const struct device_name *source = &place->stack.source;
	const struct grub_signs *grub = &system->grub;

	if (place == system->places && (*grub->cryptodisk_origin.text || grub_opens_any(grub) ||
					is_in_fstab(system, "/boot/EFI")))
		return false;
	/* systemd mounts an EFI partition by itself. */
	if (!place->stack.is_own)
		return root_has_any(&system->root, place->path, "EFI") ||
		       root_has_any(&system->root, place->path, "config.txt");
	/* grub-mkconfig has looked beneath the file system, and found no need of cryptodisk. */
	return source->kind == NAME_UUID &&
	       strstr(grub->searched.text, line_printf(" %s ", source->value.text).text);
}

void places_locate(struct system *system)
{
	FOR_EACH (place, system->places, PLACES) {
		struct stack *stack = &place->stack;

		stack_read(&system->root, system->kernel_directory.text, &system->volumes,
			   place->path, stack);
		if (!stack->is_mounted && !stack->unmounted && shows_itself_plain(system, place))
			*stack = (struct stack){ .complete = true };
		system->grub.has_unseen_image |= place_is_absent(place);
	}
}

static bool is_plain(const struct stack *stack)
{
	return stack->complete && !stack_is_encrypted(stack);
}

enum cover places_cover(struct system *system, const char *path)
{
	const struct place *place = places_find(system, path);
	struct stack own;

	stack_read(&system->root, system->kernel_directory.text, &system->volumes,
		   dirname(strdupa(path)), &own);
	/* Beside an encrypted root, another plain file system may be a stick that is taken away. */
	if (is_plain(&own) && (place || is_plain(&system->root_fs)))
		return COVER_NONE;
	if (!place || stack_is_encrypted(&place->stack))
		return COVER_UNSEEN;
	if (place->stack.complete || place != system->places)
		return COVER_NONE;
	/* /boot is what GRUB opens a volume for, unless fstab puts it somewhere else. */
	if (grub_opens_any(&system->grub) && !place->stack.is_own)
		return COVER_UNSEEN;
	return COVER_UNKNOWN;
}

bool places_expose(const struct system *system, const char *path)
{
	/* Reading may record a problem, which has been recorded before. */
	struct system copy = *system;
	const char *directory = system->root.directory.text;

	if (!path_lies_in(path, directory))
		return false;
	path += strlen(directory);
	return places_find(system, path) && places_cover(&copy, path) != COVER_UNSEEN;
}
