// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/list.h"
#include "calibrate/solve.h"
#include "measure/cgroup.h"

/*
 * The machine that will unlock: this one, or those that profiles describe. Every function gets
 * times.context.
 */
struct timed_machine {
	struct timing_source times;
	bool is_this_one;

	/* Lowers `room` to what the machine can give a KDF at boot. */
	void (*limit_boot_memory)(void *context, struct memory_room *room);
	/* The threads, and any memory sizes, that a request gets unless it names its own. */
	int (*defaults)(void *context, const struct kdf *kdf, uint32_t *out_threads,
			struct list *out_sizes_kib);
	/* The threads of a program that cannot set them, and asks libcryptsetup for four. */
	uint32_t (*granted_threads)(void *context, uint32_t timed_threads);
	/* Refuses a cost that the machine's library would alter. */
	int (*check_cost)(void *context, const struct kdf *kdf, const struct kdf_cost *cost);
	/* A shape that is quick to time, and from which the time of `shape` can be scaled. */
	struct kdf_cost (*stand_in)(void *context, const struct kdf *kdf, struct kdf_cost shape);
	/* A quick model of a volume's digest, outside any limit on the effort. */
	int (*digest_model)(void *context, const struct cell *cell, struct model *out);
};

/* Memory sizes within this factor of each other take about the same time for each KiB. */
#define SIMILAR_SIZE_RATIO 1.3

/* Models by their KDF and shape. */
struct model_list {
	struct model *all;
	size_t count;
};

/* NULL if the list has no model of the cell's shape. */
const struct model *model_list_find(const struct model_list *list, const struct cell *cell);
int model_list_add(struct model_list *list, const struct model *model);
