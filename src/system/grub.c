// SPDX-License-Identifier: GPL-2.0-or-later
/* Where GRUB's files lie, and which GRUB is installed. */
#include "system/grub.h"

#include "system/words.h"

/* One script may include another beside it, so all in a directory are read. */
static void read_scripts(const struct cmdline_reader *cmdline, const char *directory,
			 grub_parser *parse, struct grub_signs *signs)
{
	CLEANUP(root_listing_free)
	struct root_listing scripts = root_list(cmdline->root, directory, "*.cfg");

	for (size_t i = 0; i < scripts.count; i++) {
		CLEANUP(free_pointer) char *text = root_read(cmdline->root, scripts.paths[i].text);

		parse(cmdline, scripts.paths[i].text, text, signs);
	}
}

/* Adds the modules in a directory, if it has any. Returns whether it has. */
static bool read_platform(struct root *root, const char *directory, struct grub_build *build)
{
	CLEANUP(free_pointer) char *text = NULL;
	struct line path, module;
	struct long_word word;
	unsigned int version = 0;

	if (path_printf(&path, "%s/modinfo.sh", directory) < 0 ||
	    path_printf(&module, "%s/argon2.mod", directory) < 0)
		return false;
	text = root_read(root, path.text);
	for (const char *rest = text; rest && *rest;)
		while (words_next_in_command(&rest, &word))
			if (words_value_of(word.text, "grub_version"))
				version = grub_parse_version(
					words_value_of(word.text, "grub_version"));
	if (text && !version)
		root_record_problem(root, path.text, "it has no grub_version");
	if (!version)
		return text;
	grub_build_weaken(
		build,
		&(struct grub_build){ path, version, root_has(root, module.text),
				      version >= GRUB_WITH_ARGON2 &&
					      text_equal(basename(directory), "x86_64-efi"),
				      .lacks_luks[2] = version < GRUB_WITH_LUKS2 },
		2);
	return true;
}

void grub_read_folder(const struct cmdline_reader *cmdline, const char *directory,
		      struct grub_signs *signs)
{
	CLEANUP(root_listing_free) struct root_listing platforms = { 0 };

	if (!root_meet(cmdline->root, directory))
		return;
	platforms = root_list(cmdline->root, directory, "*-*");
	read_scripts(cmdline, directory, grub_parse_config, signs);
	FOR_EACH (platform, platforms.paths, platforms.count) {
		bool is_efi = text_equal(strrchr(platform->text, '-'), "-efi");

		if (read_platform(cmdline->root, platform->text,
				  is_efi ? &signs->for_efi : &signs->for_others))
			signs->has_modules = true;
		/* grub-install leaves the script that it put into the core image here. */
		read_scripts(cmdline, platform->text, grub_parse_config, signs);
	}
}

void grub_read(const struct cmdline_reader *cmdline, struct grub_signs *signs)
{
	CLEANUP(free_pointer) char *defaults = root_read(cmdline->root, "/etc/default/grub");

	grub_read_folder(cmdline, "/boot/grub", signs);
	grub_read_folder(cmdline, "/boot/grub2", signs);
	grub_parse_defaults(cmdline, "/etc/default/grub", defaults, signs);
	read_scripts(cmdline, "/etc/default/grub.d", grub_parse_defaults, signs);
}

/* What boots may be older than the package, but not newer. So only an old package tells. */
static void read_package(struct root *root, const char *directory, struct grub_build *build)
{
	CLEANUP(root_listing_free)
	struct root_listing platforms = root_list(root, directory, "*-*");
	struct grub_build package = { 0 };

	for (size_t i = 0; i < platforms.count; i++)
		read_platform(root, platforms.paths[i].text, &package);
	if (!grub_is_known(build) && !package.has_argon2)
		*build = package;
}

void grub_conclude(struct root *root, struct grub_signs *signs)
{
	/* Where every GRUB lacks the module, its settings say nothing about volumes. */
	if (signs->has_plain_image && !signs->image_count && !signs->has_modules &&
	    !signs->has_unseen_image)
		*signs->config_origin.text = *signs->cryptodisk_origin.text = '\0';
	if (!signs->has_modules) {
		read_package(root, "/usr/lib/grub", &signs->for_efi);
		read_package(root, "/usr/share/grub2", &signs->for_efi);
	}
	/* Only a signed image has its version. Another has that of modules that are like it. */
	FOR_EACH (image, signs->images, signs->image_count) {
		struct grub_build *build = &image->build;

		if (!build->version && build->has_argon2 == signs->for_efi.has_argon2)
			build->version = signs->for_efi.version;
		build->uses_cpu_features &= build->version >= GRUB_WITH_ARGON2;
	}
	signs->build = grub_build_for(signs, NULL, 2);
}

struct grub_build grub_build_for(const struct grub_signs *signs, const char *uuid, int luks_version)
{
	const struct line *other_module = &signs->loads_luks[3 - luks_version];
	struct grub_build build = { 0 };

	FOR_EACH (image, signs->images, signs->image_count)
		if (grub_image_may_open(image, uuid))
			grub_build_weaken(&build, &image->build, luks_version);
	if (!grub_is_known(&build))
		build = signs->for_efi;
	grub_build_weaken(&build, &signs->for_others, luks_version);
	/* Only cryptomount -A turns them on, and GRUB's own tools never write that. */
	build.uses_cpu_features &= signs->with_features && !signs->without_features;
	/* An image that was not seen may be older than all that was. */
	if (signs->has_unseen_image && build.has_argon2)
		return (struct grub_build){ 0 };
	/* A BIOS core image is compressed, but it has the modules that its scripts load. */
	if (uuid && !build.is_exact && *other_module->text &&
	    !*signs->loads_luks[luks_version].text) {
		build.lacks_luks[luks_version] = true;
		build.origin = *other_module;
	}
	return build;
}

void grub_signs_free(struct grub_signs *signs)
{
	FOR_EACH (image, signs->images, signs->image_count)
		named_volumes_free(&image->opens);
	free(signs->images);
	extras_free(&signs->key_files);
	named_volumes_free(&signs->opens);
}
