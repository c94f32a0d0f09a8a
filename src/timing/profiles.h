// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/json.h"
#include "timing/source.h"

/* Saved results of other machines, which answer in place of measuring. The slowest decides. */
struct profiles {
	struct profile {
		const char *path;
		json_object *document, *machine, *models;
	} all[TEXTS_MAX];
	size_t count;
	bool ignores_slowdowns; /* those that the profiles record */
};

int profiles_load(const struct texts *paths, struct profiles *out);
void profiles_free(struct profiles *profiles);

/* There must be at least one. Nothing can be run on their machines. */
struct timed_machine profiles_source(struct profiles *profiles);

/* The `machine` object of the profile that `model` is from, or else of the first; NULL for none. */
json_object *profiles_machine(const struct profiles *profiles, const struct model *model);
