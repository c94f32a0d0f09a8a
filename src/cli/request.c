// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/request.h"

#include <math.h>

#include "base/message.h"
#include "cli/commands.h"
#define DEFAULT_KEY_BITS 512
#define DEFAULT_MEMORY_FLOOR_KIB (64 * KIB_PER_MIB)

struct axis {
	const uint64_t *values;
	size_t count;
};

static bool wants_one_cell(const struct options *options)
{
	return options->format->for_programs || (options->command->bit & WRITES);
}

static struct axis axis_of(const struct list *list)
{
	return (struct axis){ list->values, list->count };
}

/* `profiled` are the sizes that profiles can answer; they take the place of the defaults. */
static struct axis memory_axis(const struct options *options, const struct kdf *kdf,
			       const struct list *profiled)
{
	static const uint64_t grid[] = { KIB_PER_MIB, 100 * KIB_PER_MIB, KIB_PER_GIB };

	if (kdf->memory == MEMORY_NONE)
		return (struct axis){ grid, 1 };
	if (options->m_cost.count || options->memory_kib.count)
		return axis_of(options->m_cost.count ? &options->m_cost : &options->memory_kib);
	if (!wants_one_cell(options))
		return profiled->count ? axis_of(profiled) : (struct axis){ grid, 3 };
	if (profiled->count && profiled->values[profiled->count - 1] < KIB_PER_GIB) {
		notice("using %s, the largest size in the profile, instead of the default 1 GiB.",
		       format_size(profiled->values[profiled->count - 1]).text);
		return (struct axis){ profiled->values + profiled->count - 1, 1 };
	}
	return (struct axis){ grid + 2, 1 };
}

static struct axis time_axis(const struct options *options)
{
	static const uint64_t grid[] = { 1000, 20000 }, one_cell = 2000;

	if (options->t_cost.count || options->target_ms.count)
		return axis_of(options->t_cost.count ? &options->t_cost : &options->target_ms);
	return wants_one_cell(options) ? (struct axis){ &one_cell, 1 } : (struct axis){ grid, 2 };
}

static int check_combinations(const struct options *options)
{
	if (options->t_cost.count && options->target_ms.count)
		return fail(-EINVAL, "--t-cost and --target both set the time cost; give one");
	if (options->m_cost.count && options->min_memory_kib != UNSET)
		return fail(-EINVAL,
			    "--m-cost fixes the memory, so --min-mem cannot lower it; use --mem");
	if (options->threads.count > 1)
		return fail(-EINVAL,
			    "--threads takes one number here; 'kdfcal sweep' takes a list");
	if (option_or(options->key_bits, DEFAULT_KEY_BITS) % 8)
		return fail(-EINVAL, "--key-size is in bits, and must be a multiple of 8");
	return 0;
}

/* What the user gave holds. In one cell, a default gives way: the target if it can, else memory. */
static void allow_giving_way(const struct options *options, struct cell *cell)
{
	bool default_memory = !options->memory_kib.count && !options->m_cost.count;

	cell->allow_slower =
		options->allow_slower || (wants_one_cell(options) && !options->target_ms.count);
	if (options->min_memory_kib != UNSET) {
		cell->floor_to_fit_kib = cell->floor_for_time_kib = options->min_memory_kib;
	} else if (wants_one_cell(options) && default_memory) {
		cell->floor_to_fit_kib = DEFAULT_MEMORY_FLOOR_KIB;
		cell->floor_for_time_kib = options->target_ms.count ? DEFAULT_MEMORY_FLOOR_KIB : 0;
	}
}

static int check_cell(const struct timings *timings, const struct cell *cell)
{
	const struct kdf *kdf = cell->kdf;
	struct kdf_cost small = cell->cost;
	int r = kdf_check_limits(kdf, &cell->cost);

	/* The library here need not be the one on a profile's machine. */
	if (r < 0 || !kdf->library->check || timings->profiles.count)
		return r;
	/* Whether the memory can be had is a question for each cell, with its own exit status. */
	kdf_set_memory(kdf, MIN(small.memory_kib, KIB_PER_MIB), &small);
	return kdf->library->check(kdf, &small) < 0 ? -EINVAL : 0;
}

static int add_shape(const struct timings *timings, struct cell cell, uint64_t memory,
		     struct request *request)
{
	const struct options *options = timings->options;
	struct axis times = time_axis(options);
	int r = 0;

	if (options->m_cost.count)
		kdf_set_m_cost(cell.kdf, (uint32_t)memory, &cell.cost);
	else
		kdf_set_memory(cell.kdf, memory, &cell.cost);
	cell.asked_memory_kib =
		options->m_cost.count || !cell.cost.memory_kib ? cell.cost.memory_kib : memory;
	for (size_t i = 0; r == 0 && i < times.count; i++) {
		if (request->cell_count == CELLS_MAX)
			return fail(-EINVAL, "the lists make more than %d cells", CELLS_MAX);
		cell.cost.t_cost = options->t_cost.count ? (uint32_t)times.values[i]
							 : cell.kdf->scale.min_t_cost;
		cell.target_ms = options->t_cost.count ? NAN : (double)times.values[i];
		request->cells[request->cell_count++] = cell;
		r = check_cell(timings, &cell);
	}
	return r;
}

static int add_kdf(const struct timings *timings, const struct kdf *kdf, struct request *request)
{
	CLEANUP(list_free) struct list profiled = { 0 };
	const struct options *options = timings->options;
	struct axis sizes;
	struct cell cell = {
		.kdf = kdf,
		.cost.output_length =
			kdf->fixed_output_length
				?: (uint32_t)option_or(options->key_bits, DEFAULT_KEY_BITS) / 8,
		.rounding = (enum rounding)option_or(options->rounding, ROUND_NEAREST),
		.tolerance = options_tolerance(options),
		.verify = options->verify,
	};
	int r = request_choose_threads(timings, kdf, request->selection.count > 1,
				       &cell.cost.threads);

	if (r == 0)
		r = profiles_sizes(&timings->profiles, kdf, &profiled);
	if (r < 0)
		return r;
	if (request->selection.count == 1 && options->key_bits != UNSET)
		cell.cost.output_length = (uint32_t)options->key_bits / 8;
	allow_giving_way(options, &cell);
	sizes = memory_axis(options, kdf, &profiled);
	for (size_t i = 0; r == 0 && i < sizes.count; i++)
		r = add_shape(timings, cell, sizes.values[i], request);
	return r;
}

static int check_cells(const struct options *options, const struct request *request)
{
	const struct cell *first = &request->cells[0];

	if (request->cell_count > 1 && wants_one_cell(options))
		return fail(-EINVAL,
			    "%s%s takes one KDF, one memory size and one target, not a list",
			    options->format->for_programs ? "--format " : "",
			    options->format->for_programs ? options->format->name
							  : options->command->name);
	if (request->cell_count == 1 &&
	    option_or(options->min_memory_kib, 0) > first->asked_memory_kib)
		return fail(-EINVAL, "--min-mem %s is more than the %s that it should lower",
			    format_size_option(options->min_memory_kib).text,
			    format_size(first->asked_memory_kib).text);
	return 0;
}

int request_build(struct timings *timings, struct request *out)
{
	const struct options *options = timings->options;
	int r = check_combinations(options);

	if (r == 0)
		r = request_select_kdfs(timings, &out->selection);
	if (r == 0)
		r = options_check_memory(options, out->selection.kdfs, out->selection.count);
	if (r < 0)
		return r;
	out->cells_per_shape = time_axis(options).count;
	out->cells = calloc(CELLS_MAX, sizeof(*out->cells));
	if (!out->cells)
		return fail_no_memory();
	for (size_t i = 0; r == 0 && i < out->selection.count; i++)
		r = add_kdf(timings, &out->selection.kdfs[i], out);
	return r < 0 ? r : check_cells(options, out);
}

void request_free(struct request *request)
{
	registry_selection_free(&request->selection);
	free(request->cells);
}
