// SPDX-License-Identifier: GPL-2.0-or-later
/* What an EFI image of GRUB says of itself. The format is that of include/grub/kernel.h. */
#include <libgen.h>

#include "base/array.h"
#include "system/grub.h"
#include "system/words.h"

#define MODULES_MAGIC 0x676d696d
#define MODULES_BYTES_MAX (32 << 20)
#define SBAT_BYTES_MAX 65536
#define RECORD_HEADER_BYTES 8
#define ELF_SECTIONS_MAX 256
#define GRUB_IMAGES_MAX 100

enum record_type {
	RECORD_ELF,
	RECORD_MEMDISK,
	RECORD_SCRIPT,
	RECORD_PREFIX,
};

/* A section's header has its name, type, flags, address, offset and size. */
static struct span elf_section(struct span elf, size_t word, uint64_t index, uint64_t *out_name)
{
	uint64_t table = span_number(elf, 24 + 2 * word, word);
	uint64_t entry_bytes = span_number(elf, 34 + 3 * word, 2);
	struct span entry = span_part(elf, table + index * entry_bytes, entry_bytes);

	*out_name = span_number(entry, 0, 4);
	return span_part(elf, span_number(entry, 8 + 2 * word, word),
			 span_number(entry, 8 + 3 * word, word));
}

static struct label module_name(struct span elf)
{
	size_t word = span_number(elf, 4, 1) == 1 ? 4 : 8;
	uint64_t count = MIN(span_number(elf, 36 + 3 * word, 2), ELF_SECTIONS_MAX), name;
	struct span names = elf_section(elf, word, span_number(elf, 38 + 3 * word, 2), &name);

	for (uint64_t i = 0; i < count; i++) {
		struct span section = elf_section(elf, word, i, &name);

		if (text_equal(span_label(names, name).text, ".modname"))
			return span_label(section, 0);
	}
	return (struct label){ "" };
}

/* grub-mkstandalone puts the modules into an archive, which has their names as text. */
static bool is_module(const char *found, struct span memdisk, const char *name)
{
	struct label file;

	if (!memdisk.length)
		return text_equal(found, name);
	file = label_printf("/%s.mod", name);
	return memmem(memdisk.data, memdisk.length, file.text, strlen(file.text) + 1);
}

static void note_module(const char *name, struct span memdisk, struct grub_modules *out)
{
	out->has_cryptodisk |= is_module(name, memdisk, "cryptodisk");
	out->build.has_argon2 |= is_module(name, memdisk, "argon2");
	out->build.lacks_luks[1] &= !is_module(name, memdisk, "luks");
	out->build.lacks_luks[2] &= !is_module(name, memdisk, "luks2");
	for (size_t i = 0; grub_hash_module(i); i++)
		if (is_module(name, memdisk, grub_hash_module(i)))
			out->build.lacks_hashes &= ~(1U << i);
}

int grub_parse_modules(struct span section, size_t word_bytes, struct grub_modules *out)
{
	struct span all = span_part(section, 0, span_number(section, 2 * word_bytes, word_bytes));
	uint64_t offset = span_number(section, word_bytes, word_bytes);

	*out = (struct grub_modules){ .build = { .is_exact = true,
						 .lacks_luks = { false, true, true },
						 .lacks_hashes = UINT32_MAX } };
	if (span_number(all, 0, 4) != MODULES_MAGIC || offset > all.length)
		return fail(-EINVAL, "its list of GRUB's modules is damaged");
	while (offset + RECORD_HEADER_BYTES <= all.length) {
		uint64_t type = span_number(all, offset, 4), size = span_number(all, offset + 4, 4);
		struct span body =
			span_part(all, offset + RECORD_HEADER_BYTES, size - RECORD_HEADER_BYTES);

		if (!body.data)
			return fail(-EINVAL, "its list of GRUB's modules is damaged");
		if (type == RECORD_ELF)
			note_module(module_name(body).text, (struct span){ 0 }, out);
		if (type == RECORD_MEMDISK)
			note_module("", body, out);
		out->has_keymap |= type == RECORD_MEMDISK &&
				   memmem(body.data, body.length, ".gkb", sizeof(".gkb"));
		if (type == RECORD_SCRIPT)
			out->script = body;
		if (type == RECORD_PREFIX)
			out->prefix =
				line_printf("%.*s", (int)body.length, (const char *)body.data);
		offset += roundup(size, word_bytes);
	}
	return 0;
}

/* Its line is "grub,GENERATION,VENDOR,PACKAGE,VERSION,URL". */
static unsigned int version_in_sbat(const char *text)
{
	char version[32] = "";

	for (; text && *text; text += words_line_length(text))
		if (sscanf(text, "grub,%*[^,],%*[^,],%*[^,],%31[^,]", version) == 1)
			break;
	return grub_parse_version(version);
}

/* The folder of a prefix such as "(,gpt1)/grub" on the image's partition. "" for a volume's. */
static struct line prefix_folder(const char *place, const char *prefix)
{
	const char *path = *prefix == '(' ? strchr(prefix, ')') : prefix;
	struct line folder = { "" };

	if (path && !strstr(prefix, "(crypto") && !strstr(prefix, "(lvm"))
		path_printf(&folder, "%s%s", place, text_without(path, ")"));
	return folder;
}

/* Several systems may share the partition, so an image's own scripts say whose it is. */
static struct named_volumes find_own_volumes(const struct cmdline_reader *cmdline, const char *path,
					     const char *script, const char *folder)
{
	CLEANUP(named_volumes_free) struct named_volumes unused = { 0 };
	struct kernel_settings settings = { 0 };
	CLEANUP(extras_free) struct extras extras = { 0 };
	const struct cmdline_reader scratch = { cmdline->root, &unused, &extras, &settings,
						.kind = LINE_OTHER };
	const char *folders[] = { dirname(strdupa(path)), folder };
	struct grub_signs own = { 0 };
	struct line config;

	grub_parse_config(&scratch, path, script, &own);
	for (size_t i = 0; i < ARRAY_SIZE(folders) && !own.opens.count && *folders[i]; i++) {
		CLEANUP(free_pointer) char *text = NULL;

		if (path_printf(&config, "%s/grub.cfg", folders[i]) == 0)
			text = root_read(cmdline->root, config.text);
		grub_parse_config(&scratch, config.text, text, &own);
	}
	if (*own.any_volume_origin.text)
		own.opens.count = 0;
	extras_free(&own.key_files);
	return own.opens;
}

static bool has_module_files(struct root *root, const char *folder)
{
	return *folder && root_has_any(root, folder, "*-efi");
}

int grub_read_image(const struct cmdline_reader *cmdline, const char *place, const char *path,
		    int fd, const struct pe *pe, struct grub_signs *signs)
{
	const struct pe_section *section = pe_find(pe, "mods");
	CLEANUP(free_pointer) char *bytes = NULL;
	CLEANUP(free_pointer) char *sbat = NULL;
	CLEANUP(free_pointer) char *script = NULL;
	struct grub_modules modules;
	struct grub_image *image;
	struct line folder;

	if (pe_load(fd, section, MODULES_BYTES_MAX, &bytes) < 0 ||
	    pe_load(fd, pe_find(pe, ".sbat"), SBAT_BYTES_MAX, &sbat) < 0 ||
	    grub_parse_modules((struct span){ (uint8_t *)bytes, (size_t)section->extent.length },
			       pe->word_bytes, &modules) < 0)
		return -EINVAL;
	script = strndup(modules.script.data ? (const char *)modules.script.data : "",
			 modules.script.length);
	if (!script)
		return fail_no_memory();
	grub_parse_config(cmdline, path, script, signs);
	folder = prefix_folder(place, modules.prefix.text);
	if (*folder.text)
		grub_read_folder(cmdline, folder.text, signs);
	signs->has_plain_image |= !modules.has_cryptodisk;
	if (modules.has_keymap && modules.has_cryptodisk)
		signs->keymap_origin = line_printf("%s", path);
	/* One that is not signed loads whatever else it needs, if its folder is in the clear. */
	if (!modules.has_cryptodisk || (!pe->is_signed && !strstr(script, "cryptomount") &&
					has_module_files(cmdline->root, folder.text)))
		return 0;
	if (signs->image_count == GRUB_IMAGES_MAX)
		return fail(-EINVAL, "there are more than %d images of GRUB", GRUB_IMAGES_MAX);
	image = ARRAY_APPEND(signs->images, signs->image_count);
	if (!image)
		return -ENOMEM;
	*image = (struct grub_image){ modules.build, pe->is_signed, strstr(script, "cryptomount"),
				      find_own_volumes(cmdline, path, script, folder.text) };
	image->build.origin = line_printf("%s", path);
	image->build.version = version_in_sbat(sbat);
	image->build.keeps_modules = !image->is_tailored;
	image->build.uses_cpu_features = pe->is_x86_64;
	return 0;
}

bool grub_image_may_open(const struct grub_image *image, const char *uuid)
{
	FOR_EACH (volume, image->opens.all, image->opens.count)
		if (!uuid || uuid_starts_with(uuid, volume->device.value.text))
			return true;
	return !image->opens.count;
}
