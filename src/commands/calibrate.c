// SPDX-License-Identifier: GPL-2.0-or-later
#include "commands/calibrate.h"

#include "base/activity.h"
#include "base/units.h"
#include "calibrate/solve.h"
#include "config.h"
#include "report/notices.h"

#if HAVE_LAB
#include "lab/plugins.h"
#endif

static void announce(const struct request *request, struct timings *timings)
{
	double total_ms = 0;

	for (size_t i = 0; i < request->cell_count; i++) {
		const struct cell *cell = &request->cells[i];

		if (i % request->cells_per_shape == 0) {
			total_ms += this_machine_guess_ms(&cell->cost, cell->longest_ms);
			timings->here.shapes_ahead++;
		}
		if (cell->verify)
			total_ms += fmax(cell->target_ms, 0);
	}
	activity_expect(total_ms);
	notice_machine(&timings->machine);
}

/* A cell that has no cost is no failure. */
static int solve_all(const struct request *request, struct timings *timings, struct result *results)
{
	struct timing_source source = timings_source(timings);
	bool measures = timings->source.is_this_one;

	if (measures)
		announce(request, timings);
	for (size_t i = 0; i < request->cell_count; i++) {
		results[i] = solve_cell(&request->cells[i], &source);
		/* With nothing to run, a failure is a question that the profiles cannot answer. */
		if (!measures && results[i].status == STATUS_FAILED)
			return fail_without(results[i].error_option.text, -EINVAL, "%s",
					    results[i].reason.text);
		results[i].stronger = timings_find_stronger(timings, &results[i]);
	}
	activity_end();
	return 0;
}

/* Whoever asks for no cost in particular is told which one to ask for. */
static struct line usual_command(const struct calibrate_spec *spec, const struct cell *cell)
{
	const struct cost_spec *cost = &spec->cost;

	if (request_names_memory(cost) || cost->target_ms.count || cost->t_cost.count ||
	    cost->threads.count || cost->kdfs || cost->libraries ||
	    cell->kdf->family != KDF_ARGON2ID)
		return (struct line){ "" };
	return line_printf("kdfcal --mem auto --target %s%s",
			   format_time_option(DEFAULT_TARGET_MS).text, spec->opener_options.text);
}

/* A grid has a status for each cell, and so does not fail. */
static int conclude(const struct calibrate_spec *spec, struct timings *timings,
		    const struct request *request, const struct result *results)
{
	const struct format *format = spec->format;
	bool is_grid = request->cell_count > 1;
	struct report report;

	/* As JSON, the results are a profile too. */
	if (format->shape == SHAPE_JSON)
		timings_complete_profile(timings);
	report = report_of(timings, results, request->cell_count, request->cells_per_shape);
	report.usual_command = usual_command(spec, request->cells);
	if (is_grid || result_check(results) == 0 || format->explains_failure)
		format_write(format, &report);
	notice_results(&report, format_is_for_people(format));
	return is_grid ? 0 : result_check(results);
}

static int calibrate(const struct calibrate_spec *spec, struct timings *timings,
		     struct request *request)
{
	CLEANUP(free_pointer) struct result *results = NULL;
	int r = request_add_cells(&spec->cost, timings, request);

	for (size_t i = 0; r == 0 && i < request->cell_count; i++)
		r = timings_check_size(timings, &request->cells[i], false);
	if (r < 0)
		return r;
	results = calloc(MAX(request->cell_count, 1), sizeof(*results));
	if (!results)
		return fail_no_memory();
	r = solve_all(request, timings, results);
	if (r < 0)
		return r;
	return conclude(spec, timings, request, results);
}

int command_calibrate(const struct calibrate_spec *spec)
{
	CLEANUP(timings_close) struct timings timings = { 0 };
	CLEANUP(request_free) struct request request = { 0 };
	int r = timings_open(&spec->timing, &timings);

	if (r == 0)
		r = request_select_kdfs(&spec->cost, &timings, &request);
#if HAVE_LAB
	CLEANUP(plugins_free)
	struct plugins plugins = plugins_for(&spec->cost, &timings.machine, spec->timing.verbose);

	/* A profile answers for a phs: library without loading it. */
	if (r == 0 && timings.source.is_this_one)
		r = plugins_explore(&plugins, &request.selection);
	timings.here.black_boxes = plugins_as_black_boxes(&plugins);
#endif
	if (r < 0)
		return r;
	return calibrate(spec, &timings, &request);
}
