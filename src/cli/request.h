// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "cli/timings.h"
#include "kdf/registry.h"

#define CELLS_MAX 1000

/* The cells that the options ask for: by KDF, then memory, then target. */
struct request {
	struct kdf kdfs[KDF_SELECTION_MAX];
	size_t kdf_count;
	struct cell *cells;
	size_t cell_count;
	size_t cells_per_shape;
};

/* Applies the defaults and refuses what is beyond a KDF's limits. Nothing is measured. */
int request_build(const struct options *options, const struct timings *timings,
		  struct request *out);
void request_free(struct request *request);
