// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/json.h"
#include "base/list.h"
#include "calibrate/result.h"
#include "cli/options.h"
#include "measure/cgroup.h"

/* Saved results of other machines, which answer in place of measuring. */
struct profiles {
	struct profile {
		const char *path;
		json_object *document, *machine, *models;
	} all[REPEATS_MAX];
	size_t count;
};

int profiles_load(const struct texts *paths, struct profiles *out);
void profiles_free(struct profiles *profiles);

/* Lowers `room` to the memory that the smallest of the machines can give. */
void profiles_limit_memory(const struct profiles *profiles, struct memory_room *room);

/* The threads that all profiles measured `kdf` with. */
int profiles_threads(const struct profiles *profiles, const struct kdf *kdf, uint32_t *out_threads);

/* The memory sizes that all profiles can answer for `kdf`, ascending. */
int profiles_sizes(const struct profiles *profiles, const struct kdf *kdf, struct list *out);

/* What a profile may stand in for, beyond what it measured and the memory sizes in between. */
enum profile_latitude {
	PROFILE_AS_MEASURED,
	PROFILE_ANY_KEY_SIZE, /* PBKDF2 is scaled by its blocks */
	PROFILE_KEYSLOT,      /* and lanes beyond the machine's CPUs count as its CPUs */
	PROFILE_DIGEST,       /* and the digest speed that every profile records will do */
};

/* The model of the machine that is slowest at this cell. */
int profiles_model(const struct profiles *profiles, const struct cell *cell,
		   enum profile_latitude latitude, struct model *out);
