// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/clock.h"
#include "base/message.h"
#include "cli/commands.h"
#include "cli/plugins.h"
#include "cli/progress.h"
#include "cli/unlocker.h"
#include "measure/meter.h"
#include "report/rows.h"

#define POINTS_MAX 100000
#define CUTS_MAX 64
#define DEFAULT_MEMORY_KIB (64 * KIB_PER_MIB)
#define DEFAULT_REPEAT 5
#define DEFAULT_DURATION_MS 30000
#define DEFAULT_CUTOFF_MS 180000
/* The private pages of one more job. */
#define JOB_OVERHEAD_KIB (2 * KIB_PER_MIB)

/* From the one that changes fastest. A series is all memory sizes and t_costs of the rest. */
enum axis {
	T_COST,
	MEMORY,
	JOBS,
	THREADS,
	OUTPUT_LENGTH,
	SALT_LENGTH,
	PASSWORD_LENGTH,
	AXES
};

struct sweep {
	const struct options *options;
	struct machine machine;
	struct kdf_selection selection;
	struct plugins plugins;
	struct row_writer writer;
	uint64_t points;
	double start_ms;

	/* The points of the current series that passed the cutoff. */
	struct cut {
		uint64_t memory, t_cost;
	} cuts[CUTS_MAX];
	size_t cut_count;
};

static const struct list *axis_list(const struct options *options, const struct kdf *kdf,
				    enum axis axis)
{
	static const struct list none;
	const struct list *memory = options->m_cost.count ? &options->m_cost : &options->memory_kib;
	const struct list *lists[AXES] = {
		&options->t_cost,         kdf->memory == MEMORY_NONE ? &none : memory,
		&options->jobs,           &options->threads,
		&options->output_length,  &options->salt_length,
		&options->password_length
	};

	return lists[axis];
}

/* A double, because the product of the lists can overflow any integer. */
static double count_points(const struct options *options, const struct kdf *kdf, enum axis axes)
{
	double count = 1;

	for (enum axis axis = 0; axis < axes; axis++)
		count *= (double)MAX(axis_list(options, kdf, axis)->count, 1);
	return count;
}

static void find_point(const struct sweep *sweep, const struct kdf *kdf, uint64_t index,
		       uint64_t values[AXES])
{
	const uint64_t defaults[AXES] = { kdf->scale.min_t_cost,
					  DEFAULT_MEMORY_KIB,
					  1,
					  MIN(machine_default_threads(&sweep->machine),
					      kdf->max_threads),
					  kdf->fixed_output_length ?: 32,
					  DEFAULT_SALT_LENGTH,
					  DEFAULT_PASSWORD_LENGTH };

	for (enum axis axis = 0; axis < AXES; axis++) {
		const struct list *list = axis_list(sweep->options, kdf, axis);

		values[axis] = list->count ? list->values[index % list->count] : defaults[axis];
		index /= MAX(list->count, 1);
	}
}

static bool is_past_a_cut(const struct sweep *sweep, const uint64_t values[AXES])
{
	for (size_t i = 0; i < sweep->cut_count; i++)
		if (values[MEMORY] >= sweep->cuts[i].memory &&
		    values[T_COST] >= sweep->cuts[i].t_cost)
			return true;
	return false;
}

static int check_fit(const struct sweep *sweep, const struct row *row)
{
	struct memory_room room = live_room(&sweep->machine, row->run.kdf);
	uint64_t each_kib = row->run.cost.memory_kib;
	int r;

	unlocker_limit_memory(sweep->options, &room);
	r = memory_room_check(&room, each_kib);
	if (r < 0 || row->jobs == 1)
		return r;
	room = sweep->machine.room;
	unlocker_limit_memory(sweep->options, &room);
	r = memory_room_check(&room, row->jobs * (each_kib + JOB_OVERHEAD_KIB));
	return r < 0 ? fail(r, "for %u jobs, %s", row->jobs, failure_message()) : 0;
}

static int measure(struct sweep *sweep, struct row *row)
{
	const struct options *options = sweep->options;
	struct run *run = &row->run;
	struct live live = { options, &sweep->machine, run->kdf, NULL, false };
	double cutoff_ms = (double)option_or(options->cutoff_ms, DEFAULT_CUTOFF_MS);
	int r = kdf_check_limits(run->kdf, &run->cost);

	if (r == 0)
		r = check_fit(sweep, row);
	if (r == 0)
		r = plugins_resolve(&sweep->plugins, &live, &run->cost, cutoff_ms);
	/* A black box's size is known only now. */
	if (r == 0 && run->kdf->family == KDF_PHS)
		r = check_fit(sweep, row);
	if (r < 0)
		return r;
	run->memory_limit_kib = live_run(&live, &run->cost).memory_limit_kib;
	if (options->jobs.count || options->duration_ms != UNSET)
		return series_in_parallel(
			run, row->jobs,
			(double)option_or(options->duration_ms, DEFAULT_DURATION_MS), cutoff_ms,
			&row->series);
	return series_repeat(run, option_or(options->repeat, DEFAULT_REPEAT), cutoff_ms,
			     &row->series);
}

static struct row make_row(const struct sweep *sweep, const struct kdf *kdf,
			   const uint64_t values[AXES])
{
	struct row row = {
		.run = { .machine = &sweep->machine,
			 .kdf = kdf,
			 .cost = { .t_cost = (uint32_t)values[T_COST],
				   .threads = (uint32_t)values[THREADS],
				   .output_length = (uint32_t)values[OUTPUT_LENGTH] },
			 .password_length = (uint32_t)values[PASSWORD_LENGTH],
			 .salt_length = (uint32_t)values[SALT_LENGTH],
			 .count_cycles = true },
		.jobs = (uint32_t)values[JOBS],
		.status = "ok",
	};

	if (sweep->options->m_cost.count)
		kdf_set_m_cost(kdf, (uint32_t)values[MEMORY], &row.run.cost);
	else
		kdf_set_memory(kdf, values[MEMORY], &row.run.cost);
	row.asked_memory_kib =
		sweep->options->m_cost.count || kdf->memory == MEMORY_NONE ? 0 : values[MEMORY];
	return row;
}

static int run_point(struct sweep *sweep, const struct kdf *kdf, const uint64_t values[AXES])
{
	struct row row = make_row(sweep, kdf, values);
	size_t done = sweep->writer.count;
	double each_ms = done ? (now_ms() - sweep->start_ms) / (double)done : 0;
	bool skipped = is_past_a_cut(sweep, values);
	int r;

	progress_expect(each_ms * (double)(sweep->points - done));
	progress_step(line_printf("point %zu of %llu: %s, t=%u", done + 1,
				  (unsigned long long)sweep->points,
				  kdf_describe(kdf, &row.run.cost).text, row.run.cost.t_cost)
			      .text,
		      each_ms);
	r = skipped ? fail(-ETIME, "a cheaper point passed the cutoff") : measure(sweep, &row);
	if (r < 0) {
		row.status = skipped        ? "skipped"
			     : r == -ETIME  ? "cutoff"
			     : r == -ENOMEM ? "no-memory"
					    : "failed";
		row.reason = line_printf("%s", failure_message());
	}
	if (r == -ETIME && !skipped && sweep->cut_count < CUTS_MAX)
		sweep->cuts[sweep->cut_count++] = (struct cut){ values[MEMORY], values[T_COST] };
	if (sweep->options->verbose)
		notice("%s, t=%u: %s", kdf_describe(kdf, &row.run.cost).text, row.run.cost.t_cost,
		       row.status);
	progress_pause();
	return rows_write(&sweep->writer, &row);
}

static int run_kdf(struct sweep *sweep, const struct kdf *kdf)
{
	uint64_t points = (uint64_t)count_points(sweep->options, kdf, AXES);
	uint64_t in_series = (uint64_t)count_points(sweep->options, kdf, JOBS);
	int r = 0;

	for (uint64_t index = 0; r == 0 && index < points; index++) {
		uint64_t values[AXES];

		if (index % in_series == 0)
			sweep->cut_count = 0;
		find_point(sweep, kdf, index, values);
		r = run_point(sweep, kdf, values);
	}
	return r;
}

static int count_all_points(struct sweep *sweep)
{
	double points = 0;

	for (size_t i = 0; i < sweep->selection.count; i++)
		points += count_points(sweep->options, &sweep->selection.kdfs[i], AXES);
	if (points > POINTS_MAX)
		return fail(
			-EINVAL,
			"the lists multiply to %.6g points, and the limit is %d; narrow a range",
			points, POINTS_MAX);
	sweep->points = (uint64_t)points;
	return 0;
}

static int prepare(struct sweep *sweep)
{
	const struct options *options = sweep->options;
	int r = registry_select(options->kdf ?: "argon2id", options->impl, &sweep->selection);

	if (options->repeat != UNSET && (options->jobs.count || options->duration_ms != UNSET))
		return fail(-EINVAL, "--jobs and --duration count hashes for a time, so --repeat "
				     "does not apply");
	machine_read("", &sweep->machine);
	if (r == 0)
		r = options_check_memory(options, sweep->selection.kdfs, sweep->selection.count);
	if (r == 0)
		r = count_all_points(sweep);
	if (r == 0)
		r = plugins_explore(options, &sweep->machine, &sweep->selection, &sweep->plugins);
	/* A library may have turned out to have no memory cost. */
	return r < 0 ? r : count_all_points(sweep);
}

static void sweep_free(struct sweep *sweep)
{
	plugins_free(&sweep->plugins);
	registry_selection_free(&sweep->selection);
}

int command_sweep(const struct options *options)
{
	CLEANUP(sweep_free)
	struct sweep sweep = { .options = options,
			       .writer = { options->format, meter_cycle_counter_name(), 3, 0 } };
	int r = prepare(&sweep);

	if (r < 0)
		return r;
	for (size_t i = 0; i < sweep.selection.count; i++)
		sweep.writer.name_width =
			MAX(sweep.writer.name_width, (int)strlen(sweep.selection.kdfs[i].name));
	notice("%llu point%s to measure.", (unsigned long long)sweep.points,
	       sweep.points == 1 ? "" : "s");
	sweep.start_ms = now_ms();
	rows_begin(&sweep.writer, &sweep.machine, sweep.points);
	for (size_t i = 0; r == 0 && i < sweep.selection.count; i++)
		r = run_kdf(&sweep, &sweep.selection.kdfs[i]);
	if (r == 0)
		rows_end(&sweep.writer);
	return r;
}
