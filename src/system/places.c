// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/places.h"

#include <libgen.h>
#include <sys/stat.h>

#include "system/mounts.h"
#include "system/words.h"

/* proxmox-boot-tool lists the EFI partitions here to which it copies kernels and images. */
#define PROXMOX_PARTITIONS "/etc/kernel/proxmox-boot-uuids"

struct search {
	struct system *system;
	struct place *place;
	const struct cmdline_reader *cmdline;
	void (*visit)(struct system *system, const char *path, void *context);
	void *context;
};

void places_begin(struct system *system)
{
	static const char *const paths[PLACES] = { "/boot", "/boot/efi", "/efi", "/boot/firmware" };
	CLEANUP(free_pointer) char *partitions = root_read(&system->root, PROXMOX_PARTITIONS);
	struct table_line line;

	for (size_t i = 0; i < PLACES; i++)
		system->places[i].path = paths[i];
	if (words_next_table_line(&(struct table_reader){ partitions, 0 }, &line))
		system->copies_origin = line_printf(PROXMOX_PARTITIONS);
}

struct place *places_find(const struct system *system, const char *path)
{
	const struct place *found = NULL;

	FOR_EACH (place, system->places, PLACES)
		if (place->path && path_lies_in(path, place->path))
			found = place;
	return (struct place *)found;
}

static bool is_to_enter(const struct search *search, const char *directory)
{
	return places_find(search->system, directory) == search->place &&
	       !words_match_path(directory, "lost+found");
}

static void walk(struct search search, root_visitor *visit)
{
	FOR_EACH (place, search.system->places, PLACES) {
		search.place = place;
		root_walk(&search.system->root, place->path, visit, &search);
	}
}

static bool visit_file(void *context, const char *path, bool is_directory)
{
	const struct search *search = context;

	if (!is_directory)
		search->visit(search->system, path, search->context);
	return is_directory && is_to_enter(search, path);
}

void places_walk(struct system *system,
		 void (*visit)(struct system *system, const char *path, void *context),
		 void *context)
{
	walk((struct search){ .system = system, .visit = visit, .context = context }, visit_file);
}

/* The system's own path, without links, of a regular file in a place. */
static bool find_file(const struct system *system, const char *directory, const char *name,
		      struct line *out)
{
	struct line path, real;
	struct stat file;

	if (path_printf(&path, "%s/%s", directory, name) < 0 ||
	    root_resolve(&system->root, path.text, &real) || stat(real.text, &file) < 0 ||
	    !S_ISREG(file.st_mode))
		return false;
	*out = line_printf("%s", real.text + strlen(system->root.directory.text));
	/* The place itself may be a link. */
	if (!places_find(system, out->text))
		*out = path;
	return places_find(system, out->text);
}

bool places_resolve(struct system *system, const char *origin, const char *name,
		    void (*visit)(struct system *system, const char *path, const void *context),
		    const void *context)
{
	/* Limine has a hash after the name. */
	struct line plain = line_printf("%.*s", (int)strcspn(name, "#"), name), path;
	bool found = false;

	for (char *backslash; (backslash = strchr(plain.text, '\\'));)
		*backslash = '/';
	if (*plain.text != '/' && find_file(system, dirname(strdupa(origin)), plain.text, &path)) {
		visit(system, path.text, context);
		return true;
	}
	for (const char *rest = plain.text; rest && *rest && !found; rest = strchr(rest + 1, '/')) {
		FOR_EACH (place, system->places, PLACES) {
			if (!place->path ||
			    !find_file(system, place->path, text_without(rest, "/"), &path))
				continue;
			visit(system, path.text, context);
			found = true;
		}
	}
	return found;
}

bool places_may_start(const char *path)
{
	return strcasestr(path, "/EFI/") || words_match_path(path, "*.efi");
}

static bool visit_for_grub(void *context, const char *path, bool is_directory)
{
	const struct search *search = context;
	struct system *system = search->system;
	CLEANUP(close_fd) int program = -1;
	struct pe pe;

	if (is_directory) {
		if (words_match_path(path, "grub grub2 EFI/*") &&
		    places_find(system, path) == search->place)
			grub_read_folder(search->cmdline, path, &system->grub);
		/* A platform's folder holds the images that grub-install has copied from. */
		return is_to_enter(search, path) &&
		       !words_match_path(path, "grub/*-efi grub2/*-efi");
	}
	if (places_may_start(path))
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

	if (place && *system->copies_origin.text)
		return COVER_NONE;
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

void places_note_unchecked(struct system *system, const char *path, const char *why)
{
	struct unchecked_images *unchecked = &system->unchecked;
	const struct line name = line_printf("%s", path), cause = line_printf("%s", why);
	enum cover cover = unchecked->cover == COVER_NONE ? COVER_NONE : places_cover(system, path);

	if (unchecked->count++ && cover <= unchecked->cover)
		return;
	unchecked->cover = cover;
	unchecked->first = line_printf("%s: %s", system_file(system, &name).text, cause.text);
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
