// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "cli/plugins.h"

struct selftest {
	const struct options *options;
	struct machine machine;
	struct kdf_selection selection;
	uint64_t room_kib;
	size_t passed, failed;
};

/* Counts one check, whose outcome is `r`, and prints it unless it passed and is `routine`. */
void selftest_count(struct selftest *selftest, const struct kdf *kdf, const char *what, int r,
		    bool routine);

/* --vectors and --write-vectors. */
int selftest_check_vectors(struct selftest *selftest, const char *path);
int selftest_write_vectors(struct selftest *selftest, const char *path);
