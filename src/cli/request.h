// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "cli/timings.h"
#include "kdf/registry.h"

#define CELLS_MAX 1000

/* The cells that the options ask for: by KDF, then memory, then target. */
struct request {
	struct kdf_selection selection;
	struct cell *cells;
	size_t cell_count;
	size_t cells_per_shape;
};

/* Applies the defaults and refuses what is beyond a KDF's limits. */
int request_build(struct timings *timings, struct request *out);
void request_free(struct request *request);

/* Its first steps. */
int request_select_kdfs(struct timings *timings, struct kdf_selection *out);
int request_choose_threads(const struct timings *timings, const struct kdf *kdf, bool in_list,
			   uint32_t *out_threads);
