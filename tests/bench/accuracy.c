// SPDX-License-Identifier: GPL-2.0-or-later
/* Error, range coverage and measuring time on simulated machines, and on a recorded trace. */
#include <math.h>

#include "base/array.h"
#include "base/units.h"
#include "simulation.h"

#define TRIALS 1000
#define TRACE_MAX 100000

static double trace_ms[TRACE_MAX];

static void run_cell(const char *name, struct simulation base, struct cell cell, double span_ms)
{
	double errors[TRIALS], bias = 0, spent_ms = 0;
	int answered = 0, disturbed = 0, covered = 0, too_wide = 0;

	for (int trial = 0; trial < TRIALS; trial++) {
		struct simulation simulation = base;
		struct timing_source source = simulation_source(&simulation);
		double start_ms = simulation.clock_ms = span_ms * trial / TRIALS, true_ms;
		struct result result;

		simulation.random = (uint64_t)trial;
		simulation.stalled_run =
			base.stalled_run ? 1 + (size_t)trial % base.stalled_run : 0;
		result = solve_cell(&cell, &source);
		if (!result_has_cost(&result))
			continue;
		true_ms = simulation_true_ms(&simulation, &result.cost);
		errors[answered++] = fabs(true_ms / result.predicted_ms - 1);
		bias += true_ms / result.predicted_ms - 1;
		disturbed += result.disturbance != 0;
		covered += true_ms >= result.low_ms && true_ms <= result.high_ms;
		too_wide += result.high_ms > 2 * result.low_ms;
		spent_ms += simulation.clock_ms - start_ms;
	}
	if (answered == 0)
		return;
	array_sort_numbers(errors, (size_t)answered);
	printf("%-16s %7s %7u %6s %+6.1f%% %6.1f%% %6.1f%% %7.1f%% %7.1f%% %8.1f%% %7s\n", name,
	       format_size(cell.cost.memory_kib).text, cell.cost.threads,
	       format_time(cell.target_ms).text, 100 * bias / answered, 100 * errors[answered / 2],
	       100 * errors[answered * 9 / 10], 100.0 * covered / answered,
	       100.0 * too_wide / answered, 100.0 * disturbed / answered,
	       format_time(spent_ms / answered).text);
}

static void run_grid(const char *name, struct simulation simulation, uint32_t threads,
		     double span_ms)
{
	static const uint64_t sizes[] = { KIB_PER_MIB, 100 * KIB_PER_MIB, KIB_PER_GIB };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(sizes); i++)
		run_cell(name, simulation,
			 simulation_cell(sizes[i / 2], threads, i % 2 ? 20000 : 1000), span_ms);
}

static int run_trace(const char *path)
{
	CLEANUP(close_file) FILE *file = fopen(path, "r");
	struct simulation simulation = simulation_steady(0);
	double span_ms = 0;
	struct line line;

	while (file && simulation.trace_length < TRACE_MAX &&
	       fgets(line.text, sizeof(line.text), file))
		if (strtod(line.text, NULL) > 0)
			span_ms += trace_ms[simulation.trace_length++] =
				1e3 * strtod(line.text, NULL);
	if (span_ms < 60e3) {
		fprintf(stderr, "%s: need a minute or more of timings, in seconds, one a line\n",
			path);
		return EXIT_FAILURE;
	}
	simulation.trace_ms = trace_ms;
	simulation.jitter = 0;
	run_grid("trace", simulation, 2, span_ms - 40e3);
	return EXIT_SUCCESS;
}

/* Four threads on twelve cores, of which the slow take 1.8 times as long. */
static void run_unequal_cores(size_t fast, bool hidden)
{
	static const char *const loads[] = { "idle", "loaded", "fast busy" };
	const struct cores cores = simulation_cores(fast, 12 - fast, 1.8);

	for (size_t load = 0; load < ARRAY_SIZE(loads); load++) {
		struct simulation simulation = simulation_steady(0);

		simulation.cores = &cores;
		simulation.hides_cores = hidden;
		simulation.load = load ? 4 : 1;
		simulation.fills_fast_cores = load == 2;
		run_cell(label_printf("%zu+%zu%s %s", fast, 12 - fast, hidden ? "?" : "",
				      loads[load])
				 .text,
			 simulation, simulation_cell(100 * KIB_PER_MIB, 4, 20000), 0);
	}
}

int main(int argc, char **argv)
{
	struct simulation steady = simulation_steady(0), loaded = steady, stalled = steady,
			  jittery = steady;

	jittery.jitter = 0.02;
	loaded.load = 4;
	stalled.stalled_run = 6;
	printf("%-16s %7s %7s %6s %7s %7s %7s %8s %8s %9s %7s\n", "machine", "memory", "threads",
	       "target", "bias", "median", "9 in 10", "in range", "too wide", "disturbed", "spent");
	for (uint32_t threads = 1; threads <= 4; threads *= 2)
		run_grid("steady", steady, threads, 0);
	run_grid("jittery", jittery, 2, 0);
	run_grid("loaded", loaded, 2, 0);
	run_grid("stalled", stalled, 2, 0);
	for (size_t fast = 2; fast <= 4; fast += 2) {
		run_unequal_cores(fast, true);
		run_unequal_cores(fast, false);
	}
	if (argc > 1 && run_trace(argv[1]) != EXIT_SUCCESS)
		return EXIT_FAILURE;
	puts("\n2+10 is 2 fast and 10 slow cores. With a question mark, they are taken for equal.");
	return EXIT_SUCCESS;
}
