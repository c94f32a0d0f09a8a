// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/mman.h>

#include "base/textfile.h"
#include "fuzz.h"
#include "system/boot.h"
#include "system/contents.h"
#include "system/crypttab.h"
#include "system/entries.h"
#include "system/survey.h"
#include "system/understood.h"

static void check_volumes(const struct named_volumes *volumes)
{
	require(volumes->count <= SYSTEM_VOLUMES_MAX);
	for (size_t i = 0; i < volumes->count; i++) {
		const struct named_volume *volume = &volumes->all[i];

		require(*volume->device.value.text && named_volume_is_luks(volume));
		require(volume->keyslot >= -1 && volume->keyslot < KEYSLOTS_MAX);
	}
}

void fuzz_system(const uint8_t *bytes, size_t length)
{
	/* No file is found under a device. */
	CLEANUP(system_free) struct system system = { .root.directory = { "/dev/null" } };
	const struct cmdline_reader reader = { &system.root,   &system.volumes, &system.extras,
					       &system.kernel, 8 * KIB_PER_GIB, LINE_OWN };
	CLEANUP(free_pointer) char *text = NULL;

	if (textfile_decode((const char *)bytes, length, &text) < 0)
		return;
	crypttab_parse(&system.root, "/etc/crypttab", text, &system.volumes);
	dmcrypt_parse(&system.root, "/etc/conf.d/dmcrypt", text, &system.volumes);
	cmdline_parse(&reader, "/etc/kernel/cmdline", text);
	grub_parse_config(&reader, "/boot/grub/grub.cfg", text, &system.grub);
	grub_parse_defaults(&reader, "/etc/default/grub", text, &system.grub);
	entries_parse(&reader, &system, "/boot/limine.conf", text, strlen(text));
	FOR_EACH (line, system.extras.lines.all, system.extras.lines.count) {
		require(line->keyslot >= -1 && line->keyslot < KEYSLOTS_MAX);
		understood_lack_in_options(&system, line, true);
	}
	check_volumes(&system.volumes);
	check_volumes(&system.grub.opens);
	require(!system.root.problem_count == !*system.root.problems->path.text);
}

static void check_modules(struct span section, size_t word_bytes)
{
	struct grub_modules modules;

	if (grub_parse_modules(section, word_bytes, &modules) < 0 || !modules.script.data)
		return;
	require(modules.script.data > section.data &&
		modules.script.data + modules.script.length <= section.data + section.length);
}

static void check_keymap(const uint8_t *bytes, size_t length)
{
	CLEANUP(free_pointer) char *copy = calloc(length + 1, 1);
	struct keymap map;

	require(copy);
	memcpy(copy, bytes, length);
	keymap_from_compiled(copy, length, &map);
	require(map.group_count <= KEYMAP_GROUPS);
}

void fuzz_image(const uint8_t *bytes, size_t length)
{
	const struct span all = { bytes, length };
	struct pe pe;

	check_keymap(bytes, length);
	check_modules(all, 4);
	check_modules(all, 8);
	if (!pe_parse(all, &pe))
		return;
	require(pe.section_count <= PE_SECTIONS_MAX);
	FOR_EACH (section, pe.sections, pe.section_count)
		check_modules(span_part(all, section->extent.offset, section->extent.length),
			      pe.word_bytes);
}

static int keep_start(void *contents, const struct member *member, struct wanted_bytes *out)
{
	return contents_add(contents, member, member->target ? 0 : MIN(member->size, 99), out);
}

void fuzz_archive(const uint8_t *bytes, size_t length)
{
	CLEANUP(close_fd) int fd = memfd_create("archive", MFD_CLOEXEC);
	CLEANUP(contents_free) struct contents contents = { 0 };
	struct walker walker = { keep_start, &contents, 0 };
	int r;

	require(write(fd, bytes, length) == (ssize_t)length);
	r = archive_walk(fd, (struct extent){ 0, length }, &walker);
	require(r != 0 || archive_sign_of((struct span){ bytes, length }) != ARCHIVE_NOT);
	require(contents_index(&contents) == 0);
	FOR_EACH (file, contents.files, contents.count) {
		const struct packed_file *found = contents_find(&contents, file->path);

		require(file->content->kept <= file->content->size && !(found && found->target));
	}
}
