// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/text.h"

/* 2.06 is 206. */
#define GRUB_WITH_LUKS2 206
#define GRUB_WITH_ARGON2 214
/* One firmware with 973 MiB in one piece could not give GRUB 1 GiB. */
#define GRUB_MEMORY_KIB_MAX (900 * KIB_PER_MIB)

/* What a GRUB can do. Where a system has several, this is what all of them can. */
struct grub_build {
	struct line origin;   /* the file of the weakest, or "" if nothing is known */
	unsigned int version; /* or 0 if it is not known */
	bool has_argon2;
	bool uses_cpu_features; /* it is for x86-64 EFI, of a version that can, and is told to */
	bool is_exact;          /* the modules in its image have been seen */
	bool keeps_modules; /* it is a distribution's image, and not made again by grub-install */
	bool lacks_luks[3]; /* by the version of LUKS */
	uint32_t lacks_hashes; /* a bit for each module of grub_hash_module() */
};

static inline bool grub_is_known(const struct grub_build *build)
{
	return *build->origin.text;
}

/* Takes from `build` what `other` cannot do for a volume of that LUKS version. */
void grub_build_weaken(struct grub_build *build, const struct grub_build *other, int luks_version);

bool grub_has_hash(const struct grub_build *build, const char *hash);

/* The name of a module that has hashes, or NULL past the last. */
const char *grub_hash_module(size_t index);

struct label grub_version_text(unsigned int version);

/* "GRUB 2.06", or "GRUB" if the version is not known. */
struct label grub_name(unsigned int version);

/* Reads a text such as "2.06-13+deb12u2" or "2:2.12-3". Returns 0 if that is no version. */
unsigned int grub_parse_version(const char *text);
