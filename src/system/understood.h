// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "system/system.h"

/*
 * A boot is understood if all of it could be read, every image holds a program of programs.h, and
 * those have every option of the volume. These give the first thing that is not, as a clause; or
 * "".
 */

/* How sure it is that an initramfs opens a volume. */
enum need {
	NEED_NONE,
	NEED_UNLIKELY, /* no file names it, or it is known not to hold the root */
	NEED_LIKELY,
	NEED_SURE, /* it holds the root */
};

struct line understood_lack_in_images(const struct system *system,
				      const struct named_volume *volume, enum need need);

/* `line` is one of those that name the volume. */
struct line understood_lack_in_options(const struct system *system, const struct named_volume *line,
				       bool in_initramfs);
