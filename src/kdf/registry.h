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

/* Copies, which the caller may narrow down. */
struct kdf_selection {
	struct kdf kdfs[KDF_SELECTION_MAX];
	size_t count;
	char *names; /* what the names of phs: libraries point into */
};

void registry_selection_free(struct kdf_selection *selection);

/* As below, but what is left out stands for all: all KDFs, all of a KDF's libraries. */
int registry_select_all(const char *names, const char *library_names, struct kdf_selection *out);

/*
 * Resolves comma-separated --kdf and --impl names into the pairs that exist. Every name must be
 * in some pair. Without `library_names`, all get the first library that has them all, so that
 * their times can be compared. If none has, each gets its default.
 */
int registry_select(const char *names, const char *library_names, struct kdf_selection *out);
