// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/request.h"

#include <math.h>

#include "base/message.h"
#include "cli/commands.h"

#define DEFAULT_THREADS_MAX 4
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

static struct axis memory_axis(const struct options *options, const struct kdf *kdf)
{
	static const uint64_t grid[] = { KIB_PER_MIB, 100 * KIB_PER_MIB, KIB_PER_GIB };

	if (kdf->memory == MEMORY_NONE)
		return (struct axis){ grid, 1 };
	if (options->m_cost.count || options->memory_kib.count)
		return axis_of(options->m_cost.count ? &options->m_cost : &options->memory_kib);
	return wants_one_cell(options) ? (struct axis){ grid + 2, 1 } : (struct axis){ grid, 3 };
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
	if (options->m_cost.count && options->memory_kib.count)
		return fail(-EINVAL, "--m-cost and --mem both set the memory; give one");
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

/* A memory option that no KDF would use would be dropped silently. */
static int check_memory_applies(const struct options *options, const struct request *request)
{
	bool given = options->memory_kib.count || options->m_cost.count ||
		     options->min_memory_kib != UNSET;

	for (size_t i = 0; i < request->kdf_count; i++)
		if (request->kdfs[i].memory != MEMORY_NONE)
			return 0;
	return given ? fail(-EINVAL,
			    "%s has no memory cost, so --mem, --m-cost and --min-mem do not apply",
			    request->kdfs[0].name)
		     : 0;
}

static int select_kdfs(const struct options *options, struct request *request)
{
	struct kdf_selection selection;
	int r = registry_select(options->kdf ?: "argon2id", options->impl, &selection);

	for (size_t i = 0; r == 0 && i < selection.count; i++)
		request->kdfs[request->kdf_count++] = *selection.kdfs[i];
	return r < 0 ? r : check_memory_applies(options, request);
}

static int choose_threads(const struct options *options, const struct timings *timings,
			  const struct request *request, const struct kdf *kdf,
			  uint32_t *out_threads)
{
	uint32_t usable = MIN(machine_usable_cpus(&timings->machine), DEFAULT_THREADS_MAX);

	*out_threads = (uint32_t)list_first(&options->threads, MIN(usable, kdf->max_threads));
	if (kdf->max_threads > 1 || *out_threads == 1)
		return 0;
	if (request->kdf_count == 1)
		return fail(-EINVAL, "%s in %s runs on one thread, not %u", kdf->name,
			    kdf->library->name, *out_threads);
	notice("%s in %s runs on one thread, so --threads does not apply to it.", kdf->name,
	       kdf->library->name);
	*out_threads = 1;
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

static int check_cell(const struct cell *cell)
{
	const struct kdf *kdf = cell->kdf;
	struct kdf_cost small = cell->cost;
	int r = kdf_check_limits(kdf, &cell->cost);

	if (r < 0 || !kdf->library->check)
		return r;
	/* Whether the memory can be had is a question for each cell, with its own exit status. */
	kdf_set_memory(kdf, MIN(small.memory_kib, KIB_PER_MIB), &small);
	return kdf->library->check(kdf, &small) < 0 ? -EINVAL : 0;
}

static int add_shape(const struct options *options, struct cell cell, uint64_t memory,
		     struct request *request)
{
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
		r = check_cell(&cell);
	}
	return r;
}

static int add_kdf(const struct options *options, const struct timings *timings,
		   const struct kdf *kdf, struct request *request)
{
	struct axis sizes = memory_axis(options, kdf);
	struct cell cell = {
		.kdf = kdf,
		.cost.output_length =
			kdf->fixed_output_length
				?: (uint32_t)option_or(options->key_bits, DEFAULT_KEY_BITS) / 8,
		.rounding = (enum rounding)option_or(options->rounding, ROUND_NEAREST),
		.tolerance = options_tolerance(options),
		.verify = options->verify,
	};
	int r = choose_threads(options, timings, request, kdf, &cell.cost.threads);

	allow_giving_way(options, &cell);
	for (size_t i = 0; r == 0 && i < sizes.count; i++)
		r = add_shape(options, cell, sizes.values[i], request);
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

int request_build(const struct options *options, const struct timings *timings, struct request *out)
{
	int r = check_combinations(options);

	if (r == 0)
		r = select_kdfs(options, out);
	if (r < 0)
		return r;
	out->cells_per_shape = time_axis(options).count;
	out->cells = calloc(CELLS_MAX, sizeof(*out->cells));
	if (!out->cells)
		return fail_no_memory();
	for (size_t i = 0; r == 0 && i < out->kdf_count; i++)
		r = add_kdf(options, timings, &out->kdfs[i], out);
	return r < 0 ? r : check_cells(options, out);
}

void request_free(struct request *request)
{
	free(request->cells);
}
