// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "kdf/kdf.h"

#define KDF_SELECTION_MAX 64

/* The libraries of this build, in order of preference; NULL past the last. */
const struct kdf_library *registry_library_at(size_t index);

/* Every KDF of every library; NULL past the last. */
const struct kdf *registry_kdf_at(size_t index);

/* Returns NULL if there is none. `library_name` is NULL for the KDF's default library. */
const struct kdf *registry_find(const char *name, const char *library_name);

struct kdf_selection {
	const struct kdf *kdfs[KDF_SELECTION_MAX];
	size_t count;
};

/*
 * Resolves comma-separated --kdf and --impl names into the pairs that exist. Every name must be
 * in some pair. Without `library_names`, each KDF gets its default library.
 */
int registry_select(const char *names, const char *library_names, struct kdf_selection *out);
