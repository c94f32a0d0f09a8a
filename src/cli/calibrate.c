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

		if (i % request->cells_per_shape == 0) {
			total_ms += timings_guess_ms(&cell->cost, timings->longest_ms);
			timings->shapes_ahead++;
		}
		if (cell->verify)
			total_ms += fmax(cell->target_ms, 0);
	}
	progress_expect(total_ms);
}

static int solve_all(const struct request *request, struct timings *timings, struct result *results)
{
	struct timing_source source = timings_source(timings);

	plan_effort(request, timings);
	for (size_t i = 0; i < request->cell_count; i++) {
		results[i] = solve_cell(&request->cells[i], &source);
		/* Nothing runs, so this is a question that the profile cannot answer. */
		if (timings->profiles.count && results[i].status == STATUS_FAILED)
			return fail(-EINVAL, "%s", results[i].reason.text);
	}
	return 0;
}

int command_calibrate(const struct options *options)
{
	CLEANUP(timings_close) struct timings timings = { 0 };
	CLEANUP(request_free) struct request request = { 0 };
	CLEANUP(free_pointer) struct result *results = NULL;
	int r = timings_open(options, &timings);

	if (r == 0)
		r = request_build(&timings, &request);
	if (r < 0)
		return r;
	results = calloc(MAX(request.cell_count, 1), sizeof(*results));
	if (!results)
		return fail_no_memory();
	explain_machine(&timings);
	r = solve_all(&request, &timings, results);
	return r < 0 ? r
		     : explain_and_report(&timings, results, request.cell_count,
					  request.cells_per_shape);
}
