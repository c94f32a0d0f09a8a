// SPDX-License-Identifier: GPL-2.0-or-later
/* The commands of the lab: sweep, compare, selftest and stream. */
#include "cli/commands.h"
#include "cli/specs.h"
#include "commands/compare.h"
#include "lab/selftest.h"
#include "lab/stream.h"
#include "lab/sweep.h"
#include "report/sweep_rows.h"

int run_sweep(const struct options *options)
{
	struct row_writer writer = { .shape = options->format->shape };
	const struct row_sink sink = rows_sink(&writer);
	const struct sweep_spec spec = {
		.costs = specs_cost(options),
		.jobs = options->jobs,
		.password_length = options->password_length,
		.salt_length = options->salt_length,
		.output_length = options->output_length,
		.repeat = value_or(options->repeat, 0),
		.duration_ms = value_or(options->duration_ms, 0),
		.cutoff_ms = value_or(options->cutoff_ms, 0),
		.unlock_memory_kib = value_or(options->unlock_memory_kib, 0),
		.verbose = options->verbose,
	};

	return sweep_run(&spec, &sink);
}

int run_compare(const struct options *options)
{
	return compare_run(&(struct compare_spec){ options->operands, options->operand_count,
						   options->target_ms, options->format->shape });
}

int run_selftest(const struct options *options)
{
	return selftest_run(&(struct selftest_spec){ options->kdf, options->impl, options->vectors,
						     options->write_vectors, options->verbose });
}

int run_stream(const struct options *options)
{
	return stream_run(&(struct stream_spec){ specs_cost(options), options->output_length,
						 value_or(options->count, 0) });
}
