// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "kdf/kdf.h"

/* GRUB's own disk code, as the grub-fstest on this machine's PATH runs it. */
struct grub_fstest {
	struct line path;
	unsigned int version; /* 0 if there is none */
};

/* Nothing under `foreign_root` is run, unless that is "". */
struct grub_fstest grub_fstest_find(const char *foreign_root);

/* How many times as long as `kdf` it takes, from runs in turn on a throwaway header in memory. */
int grub_fstest_compare(const struct grub_fstest *fstest, const struct kdf *kdf, double *out_ratio);
