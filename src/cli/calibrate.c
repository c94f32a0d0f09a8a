// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "cli/commands.h"
#include "cli/explain.h"
#include "cli/progress.h"
#include "cli/request.h"

static void plan_effort(const struct request *request, struct timings *timings)
{
	double total_ms = 0;

	for (size_t i = 0; i < request->cell_count; i++)
		timings->longest_ms = fmax(timings->longest_ms, request->cells[i].target_ms);
	for (size_t i = 0; i < request->cell_count; i++) {
		const struct cell *cell = &request->cells[i];

		if (i % request->cells_per_shape == 0)
			total_ms += timings_guess_ms(&cell->cost, timings->longest_ms);
		if (cell->verify)
			total_ms += fmax(cell->target_ms, 0);
	}
	timings->shapes_ahead = request->cell_count / request->cells_per_shape;
	progress_expect(total_ms);
}

static void solve_all(const struct request *request, struct timings *timings,
		      struct result *results)
{
	struct timing_source source = timings_source(timings);

	plan_effort(request, timings);
	for (size_t i = 0; i < request->cell_count; i++)
		results[i] = solve_cell(&request->cells[i], &source);
	progress_pause();
}

int command_calibrate(const struct options *options)
{
	CLEANUP(timings_close) struct timings timings = { 0 };
	CLEANUP(request_free) struct request request = { 0 };
	CLEANUP(free_pointer) struct result *results = NULL;
	struct report report;
	int r = timings_open(options, &timings);

	if (r == 0)
		r = request_build(options, &timings, &request);
	if (r < 0)
		return r;
	results = calloc(MAX(request.cell_count, 1), sizeof(*results));
	if (!results)
		return fail_no_memory();
	explain_machine(&timings);
	solve_all(&request, &timings, results);

	report = (struct report){
		.machine = &timings.machine,
		.results = results,
		.result_count = request.cell_count,
		.results_per_shape = request.cells_per_shape,
		.models = timings.models,
		.model_count = timings.model_count,
	};
	r = request.cell_count == 1 ? explain_verdict(options, results) : 0;
	if (r == 0 || options->format->explains_failure)
		format_write(options->format, &report);
	explain_results(options, results, request.cell_count);
	return r;
}
