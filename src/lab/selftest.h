// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "lab/plugins.h"

struct selftest_spec {
	const char *kdfs, *libraries;         /* NULL for all */
	const char *check_path, *record_path; /* a vector file, or NULL for the built-in checks */
	bool verbose;
};

/* Prints each check to stdout, and fails if one does. */
int selftest_run(const struct selftest_spec *spec);
