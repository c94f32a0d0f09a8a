// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/boot_files.h"

#include <sys/stat.h>

#include "base/array.h"
#include "base/textfile.h"
#include "system/archive.h"
#include "system/key_signs.h"
#include "system/places.h"
#include "system/programs.h"
#include "system/words.h"

#define BOOT_FILES_MAX 10000
#define START_BYTES 4096

static void note(struct line *origin, const char *path)
{
	if (!*origin->text)
		*origin = line_printf("%s", path);
}

static void add_file(struct system *system, struct boot_file file)
{
	struct line real;
	struct stat status;

	if (!root_meet(&system->root, file.path.text) ||
	    root_resolve(&system->root, file.path.text, &real) || stat(real.text, &status) < 0)
		return;
	file.time = status.st_mtime;
	if (system->file_count == BOOT_FILES_MAX)
		root_record_problem(&system->root, file.path.text,
				    "more than %d files may be archives or keys", BOOT_FILES_MAX);
	else if (!ARRAY_APPEND(system->files, system->file_count))
		root_record_problem(&system->root, file.path.text, "%s", failure_message());
	else
		system->files[system->file_count - 1] = file;
}

struct loading {
	const char *entry;
	struct line lost;
};

static void expect(struct system *system, const char *path, const void *context)
{
	const struct loading *loading = context;
	struct place *place = places_find(system, path);

	add_file(system, (struct boot_file){ line_printf("%s", path), .archive = ARCHIVE_SURELY });
	if (places_find(system, loading->entry) == place)
		note(&place->menu, loading->entry);
	FOR_EACH (file, system->files, *loading->lost.text ? system->file_count : 0)
		if (text_equal(file->path.text, path))
			file->lost = loading->lost;
}

static void pass(struct system *system, const char *path, const void *context)
{
	(void)system, (void)path, (void)context;
}

/* One that is missing matters only beside an image, since the entry may be another system's. */
bool boot_files_expect(struct system *system, const char *entry, char *names)
{
	struct loading loading = { entry, { "" } };
	char *rest = strdupa(names);
	bool found = false;

	/* A loader fills in $NAME and %v, and a word without a dot or a slash is its option. */
	for (const char *name; (name = strsep(&rest, " "));)
		if (strpbrk(name, "./\\") && !strpbrk(name, "$%") &&
		    !places_resolve(system, entry, name, pass, NULL))
			loading.lost = line_printf("%s%s loads %s, which was not found",
						   system->root.directory.text, entry, name);
	for (const char *name; (name = strsep(&names, " "));)
		found |= *name && places_resolve(system, entry, name, expect, &loading);
	return found;
}

/* lanzaboote's stubs have the path of a file in place of its content. */
static bool follow_path(struct system *system, const char *path, int fd,
			const struct pe_section *section)
{
	CLEANUP(free_pointer) char *name = NULL;

	return pe_load(fd, section, MESSAGE_MAX, &name) == 0 && name && *name == '\\' &&
	       boot_files_expect(system, path, name);
}

static enum archive_sign judge_program(struct system *system, const char *path, int fd,
				       const struct pe *pe)
{
	enum archive_sign sign = ARCHIVE_NOT;

	if (pe->lacks_sections)
		root_record_problem(&system->root, path,
				    "its table of sections is cut short, or has more than %d",
				    PE_SECTIONS_MAX);
	FOR_EACH (section, pe->sections, pe->section_count)
		if (text_equal(section->name.text, ".initrd") && section->extent.length &&
		    !follow_path(system, path, fd, section))
			sign = ARCHIVE_SURELY;
	return sign;
}

/* rEFInd, systemd-boot and the Raspberry Pi also boot a file that no entry names, by its name. */
static enum archive_sign judge_data(const char *path, int fd)
{
	char start[START_BYTES];
	ssize_t length = pread(fd, start, sizeof(start), 0);
	enum archive_sign sign = ARCHIVE_MAYBE;

	if (length >= 0)
		sign = archive_sign_of((struct span){ (uint8_t *)start, (size_t)length });
	if (length > 0 && words_match_path(path, "initr* Linux/*.efi") &&
	    !words_match_path(path, "*.sig") && !textfile_looks_like_text(start, (size_t)length))
		sign = ARCHIVE_SURELY;
	explicit_bzero(start, sizeof(start));
	return sign;
}

static void visit(struct system *system, const char *path, void *unused)
{
	struct boot_file file = { .path = line_printf("%s", path) };
	struct place *place = places_find(system, path);
	CLEANUP(close_fd) int fd = root_open_file(&system->root, path);
	bool is_sealed = programs_role_of(path, NULL) == ROLE_SEALED_KEY, has_kernel;
	struct pe pe;

	(void)unused;
	/* One that the firmware may start could be a GRUB. */
	if (fd < 0 && places_may_start(path))
		root_record_problem(&system->root, path, "%s", failure_message());
	if (pe_read(fd, &pe)) {
		file.archive = judge_program(system, path, fd, &pe);
		has_kernel = pe_find(&pe, ".linux");
	} else {
		file.archive = judge_data(path, fd);
		file.may_be_key = is_sealed || key_signs_in_name(path);
		has_kernel = false;
	}
	if (is_sealed && extras_add_sealed_key(&system->extras, path, path) < 0)
		root_record_problem(&system->root, path, "%s", failure_message());
	if (file.archive != ARCHIVE_NOT || file.may_be_key)
		add_file(system, file);
	if (has_kernel ||
	    words_match_path(path, "vmlinu* kernel*.img *Image *Image-[0-9]* Image.gz "
				   "entries/*.conf Linux/*.efi"))
		note(&place->kernel, path);
	if (words_match_path(path, "grub.cfg extlinux.conf syslinux.cfg boot.scr"))
		note(&place->menu, path);
}

static int compare_age(const void *a, const void *b)
{
	const struct boot_file *one = a, *other = b;

	if (one->time != other->time)
		return one->time > other->time ? -1 : 1;
	return strcmp(one->path.text, other->path.text);
}

void boot_files_find(struct system *system)
{
	places_walk(system, visit, NULL);
	FOR_EACH (file, system->files, system->file_count)
		if (file->archive == ARCHIVE_SURELY)
			note(&places_find(system, file->path.text)->kernel, file->path.text);
	if (system->files)
		qsort(system->files, system->file_count, sizeof(*system->files), compare_age);
}
