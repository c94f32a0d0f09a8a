// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "calibrate/model.h"
#include "system/grub.h"
#include "timing/grub_fstest.h"
#include "timing/unlock_kdfs.h"

/* How many times slower GRUB's boot code is than the library that kdfcal times. */
struct grub_speed {
	const char *foreign_root;  /* the system that is not the running one, or "" */
	bool is_this_machine;      /* otherwise nothing can be measured, and the CPU is unknown */
	struct grub_fstest fstest; /* once it has been looked for */
	bool has_looked;
	struct measured_ratio {
		struct label name;
		double ratio; /* NAN if grub-fstest failed */
	} measured[UNLOCK_KDFS_MAX];
	size_t measured_count;
};

/* It measures where it can, once for each KDF, and otherwise estimates. */
struct slowdown grub_speed_slowdown(struct grub_speed *speed, const struct grub_build *build,
				    const struct kdf *kdf);
