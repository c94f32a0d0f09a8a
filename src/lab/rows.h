// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/json.h"
#include "lab/series.h"
#include "report/formats.h"

/* One point of a sweep. */
struct row {
	struct run run;
	uint64_t asked_memory_kib;
	uint32_t jobs;
	const char *status;
	struct line reason;   /* "" for the status "ok" */
	struct series series; /* only then */
};

/* Writes rows to stdout as they come. After a signal, what has been written is still valid. */
struct row_writer {
	enum shape shape;
	const char *cycle_counter;
	struct line heading; /* the latest of the text */
	size_t count;
};

void rows_begin(struct row_writer *writer, const struct machine *machine, uint64_t points);

/* Fails once stdout cannot be written. */
int rows_write(struct row_writer *writer, const struct row *row);

void rows_end(struct row_writer *writer);
