// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "timing/request.h"

struct stream_spec {
	struct cost_spec costs; /* its KDF, size, t_cost and threads */
	struct list output_length;
	uint64_t count; /* 0 for every counter */
};

/* Writes the hashes of consecutive counters to stdout, until the count or a closed pipe. */
int stream_run(const struct stream_spec *spec);
