// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "calibrate/memory.h"

/* A size that gains less than this is not worth naming: the model is no more exact. */
#define STRONGER_LEAST_FACTOR 2

/*
 * The largest round size, up to `most_kib`, that unlocks in the result's wait and is at least twice
 * as strong. Nothing is measured: `source` is asked only if its times are saved ones.
 */
struct stronger stronger_find(const struct result *result, uint64_t most_kib,
			      const struct timing_source *source);
