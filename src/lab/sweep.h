// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "report/formats.h"
#include "timing/request.h"

/* The lists to combine. What is left to the defaults is an empty list or 0. */
struct sweep_spec {
	struct cost_spec costs; /* its KDFs, sizes, t_costs and threads */
	struct list jobs, password_length, salt_length, output_length;
	uint64_t repeat, duration_ms, cutoff_ms;
	uint64_t unlock_memory_kib;
	enum shape shape;
	bool verbose;
};

/* Measures every point, and writes each row to stdout as it comes. */
int sweep_run(const struct sweep_spec *spec);
