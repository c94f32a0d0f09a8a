// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/understood.h"

#include "system/programs.h"

static bool finds_volumes(uint32_t programs)
{
	for (size_t i = 0; program_at(i); i++)
		if (programs & 1U << i && !program_at(i)->needs_line)
			return true;
	return false;
}

struct line understood_lack_in_images(const struct system *system,
				      const struct named_volume *volume, enum need need)
{
	uint32_t programs = 0;

	if (system->unchecked.count)
		return system->unchecked.first;
	FOR_EACH (image, system->images, system->image_count) {
		if (*image->file->lost.text)
			return image->file->lost;
		if (!image->programs && (need > NEED_UNLIKELY || image->has_cryptsetup))
			return line_printf("%s has no program that is known to open volumes",
					   system_file(system, &image->file->path).text);
		programs |= image->programs;
	}
	if (volume->in_initramfs && !system->image_count)
		return line_printf("its initramfs was not found");
	if (need == NEED_SURE && !volume->is_in_image && !volume->on_cmdline &&
	    !finds_volumes(programs))
		return line_printf("no initramfs has a line for it, so something else opens it");
	return (struct line){ "" };
}

struct line understood_lack_in_options(const struct system *system, const struct named_volume *line,
				       bool in_initramfs)
{
	struct label option = programs_lack_option(UINT32_MAX, line->options.text);
	const struct line origin = system_file(system, &line->origin);

	if (*option.text)
		return line_printf("%s has the unknown option %s", origin.text, option.text);
	FOR_EACH (image, system->images, system->image_count) {
		if (in_initramfs && image->programs)
			option = programs_lack_option(image->programs, line->options.text);
		if (*option.text)
			return line_printf(
				"%s has the option %s, which %s lacks", origin.text, option.text,
				program_at((size_t)__builtin_ctz(image->programs))->name);
	}
	return (struct line){ "" };
}
