// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/json.h"
#include "lab/sweep.h"
#include "report/formats.h"

/* Writes rows to stdout as they come. After a signal, what has been written is still valid. */
struct row_writer {
	enum shape shape;
	const char *cycle_counter;
	struct line heading; /* the latest of the text */
	size_t count;
};

/* The sink fails once stdout cannot be written. */
struct row_sink rows_sink(struct row_writer *writer);
