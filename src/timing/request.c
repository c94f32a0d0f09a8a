// SPDX-License-Identifier: GPL-2.0-or-later
#include "timing/request.h"

#include "base/message.h"
#include "base/units.h"

/* The effort for a given t_cost, whose time is not known yet. */
#define GIVEN_COST_LONGEST_MS 5000
#define DEFAULT_MEMORY_FLOOR_KIB (64 * KIB_PER_MIB)

struct axis {
	const uint64_t *values;
	size_t count;
};

static struct axis axis_of(const struct list *list)
{
	return (struct axis){ list->values, list->count };
}

/* `profiled` has the sizes that profiles can answer, which take the place of the defaults. */
static struct axis memory_axis(const struct cost_spec *spec, const struct kdf *kdf,
			       const struct list *profiled)
{
	static const uint64_t grid[] = { KIB_PER_MIB, 100 * KIB_PER_MIB, KIB_PER_GIB };

	if (kdf->memory == MEMORY_NONE)
		return (struct axis){ grid, 1 };
	if (spec->m_cost.count)
		return axis_of(&spec->m_cost);
	if (spec->memory_kib.count)
		return axis_of(&spec->memory_kib);
	return profiled->count ? axis_of(profiled) : (struct axis){ grid, 3 };
}

static struct axis time_axis(const struct cost_spec *spec)
{
	static const uint64_t grid[] = { 1000, 20000 }, one_cell = DEFAULT_TARGET_MS;

	if (spec->t_cost.count)
		return axis_of(&spec->t_cost);
	if (spec->target_ms.count)
		return axis_of(&spec->target_ms);
	if (spec->use.relied_on || spec->auto_memory)
		return (struct axis){ &one_cell, 1 };
	return (struct axis){ grid, 2 };
}

/* All of the targets share each model, so it has to serve the longest. */
static double longest_target_ms(const struct cost_spec *spec)
{
	struct axis times = time_axis(spec);
	double longest_ms = 0;

	if (spec->t_cost.count)
		return GIVEN_COST_LONGEST_MS;
	for (size_t i = 0; i < times.count; i++)
		longest_ms = fmax(longest_ms, (double)times.values[i]);
	return longest_ms;
}

/* A value that was given holds. Where one cost is needed, a default may give way. */
static void allow_giving_way(const struct cost_spec *spec, struct cell *cell)
{
	cell->allow_slower = spec->allow_slower || (cell->relied_on && cell->default_target);
	if (spec->min_memory_kib) {
		cell->floor_to_fit_kib = cell->floor_for_time_kib = spec->min_memory_kib;
	} else if (cell->auto_memory) {
		cell->floor_to_fit_kib = cell->floor_for_time_kib =
			MIN(MAX(spec->auto_least_kib, AUTO_MEMORY_FLOOR_KIB),
			    spec->auto_most_kib ?: UINT64_MAX);
	} else if (cell->relied_on && cell->default_memory) {
		cell->floor_to_fit_kib = MAX(DEFAULT_MEMORY_FLOOR_KIB, spec->auto_least_kib);
		if (!cell->default_target || spec->memory_follows_time)
			cell->floor_for_time_kib = cell->floor_to_fit_kib;
	}
}

/* What holds for every size that kdfcal picks. Profiles cannot answer beyond their largest. */
static void limit_picked_size(const struct cost_spec *spec, const struct timings *timings,
			      const struct list *profiled, struct size_limit *limit)
{
	if (profiled->count)
		size_limit_lower(limit, profiled->values[profiled->count - 1],
				 "the largest size in the profile");
	if (spec->portable_kib)
		size_limit_lower(limit, MAX(spec->portable_kib, spec->min_memory_kib),
				 "the most for a volume that no boot names");
	timings_share_memory(timings, limit);
}

static struct size_limit auto_ceiling(const struct cost_spec *spec, const struct timings *timings,
				      const struct list *profiled, const struct kdf *kdf)
{
	struct size_limit limit = { kdf->max_memory_kib, "the most that the KDF takes" };

	timings_spare_memory(timings, &limit);
	limit_picked_size(spec, timings, profiled, &limit);
	limit.kib = MAX(limit.kib, KIB_PER_MIB);
	if (spec->auto_most_kib)
		size_limit_lower(&limit, spec->auto_most_kib, "the policy's max-mem");
	if (spec->auto_least_kib > limit.kib)
		limit = (struct size_limit){ spec->auto_least_kib, "the policy's min-mem" };
	return limit;
}

/* A suggestion goes as far as --mem auto would on a disk that stays with its machine. */
static uint64_t spare_kib(struct cost_spec spec, const struct timings *timings,
			  const struct list *profiled, const struct kdf *kdf)
{
	if (kdf->memory != MEMORY_KIB || !timings_know_memory(timings, spec.auto_most_kib))
		return 0;
	spec.portable_kib = 0;
	return auto_ceiling(&spec, timings, profiled, kdf).kib;
}

static int add_shape(const struct cost_spec *spec, const struct timed_machine *source,
		     struct cell cell, uint64_t memory, struct request *request)
{
	struct axis times = time_axis(spec);
	int r = 0;

	if (spec->m_cost.count) {
		kdf_set_m_cost(cell.kdf, (uint32_t)memory, &cell.cost);
		cell.asked_memory_kib = cell.cost.memory_kib;
	} else {
		kdf_set_memory(cell.kdf, memory, &cell.cost);
		if (cell.cost.memory_kib && !cell.auto_memory)
			cell.asked_memory_kib = memory;
	}
	cell.cost.t_cost = cell.kdf->scale.min_t_cost;
	for (size_t i = 0; r == 0 && i < times.count; i++) {
		if (request->cell_count == CELLS_MAX)
			return fail(-EINVAL, "the lists make more than %d cells", CELLS_MAX);
		if (spec->t_cost.count)
			cell.cost.t_cost = (uint32_t)times.values[i];
		else
			cell.target_ms = (double)times.values[i];
		request->cells[request->cell_count++] = cell;
		r = kdf_check_limits(cell.kdf, &cell.cost);
		if (r == 0)
			r = source->check_cost(source->times.context, cell.kdf, &cell.cost);
	}
	return r;
}

static uint32_t output_length(const struct cost_spec *spec, const struct kdf *kdf, bool in_list)
{
	if (spec->key_bits && !(in_list && kdf->fixed_output_length))
		return (uint32_t)spec->key_bits / 8;
	if (kdf->fixed_output_length)
		return kdf->fixed_output_length;
	return kdf->usual_output_length ?: DEFAULT_KEY_BITS / 8;
}

static int add_kdf(const struct cost_spec *spec, const struct timings *timings,
		   const struct kdf *kdf, struct request *request)
{
	CLEANUP(list_free) struct list profiled = { 0 };
	const struct timed_machine *source = &timings->source;
	bool in_list = request->selection.count > 1;
	struct axis sizes;
	struct cell cell = {
		.kdf = kdf,
		.cost.output_length = output_length(spec, kdf, in_list),
		.target_ms = NAN,
		.rounding = spec->rounding,
		.tolerance = spec->tolerance,
		.verify = spec->verify,
		.default_memory = !spec->memory_kib.count && !spec->m_cost.count,
		.auto_memory = spec->auto_memory && kdf->memory != MEMORY_NONE,
		.default_target = !spec->target_ms.count,
		.relied_on = spec->use.relied_on,
		.allow_disturbed = spec->allow_disturbed,
		.is_to_be_written = spec->use.in_volume,
		.latitude = spec->use.in_volume ? LATITUDE_KEY_SIZE : LATITUDE_NONE,
		.longest_ms = longest_target_ms(spec),
	};
	int r = source->defaults(source->times.context, kdf, &cell.cost.threads, &profiled);

	if (r == 0)
		r = request_choose_threads(spec, timings, kdf, in_list, &cell.cost.threads);
	if (r < 0)
		return r;
	/* Only PBKDF2's time depends on the key's size, and a profile's can be scaled to it. */
	if (!spec->key_bits && spec->use.key_bits && kdf->family == KDF_PBKDF2) {
		cell.cost.output_length = spec->use.key_bits / 8;
		cell.latitude = LATITUDE_KEY_SIZE;
	}
	allow_giving_way(spec, &cell);
	cell.spare_kib = spare_kib(*spec, timings, &profiled, kdf);
	if (cell.auto_memory ||
	    (cell.default_memory && cell.relied_on && kdf->memory != MEMORY_NONE)) {
		struct size_limit size = { DEFAULT_MEMORY_KIB, NULL };

		if (cell.auto_memory)
			size = auto_ceiling(spec, timings, &profiled, kdf);
		else
			limit_picked_size(spec, timings, &profiled, &size);
		cell.size_limit = size.name;
		return add_shape(spec, source, cell, size.kib, request);
	}
	sizes = memory_axis(spec, kdf, &profiled);
	for (size_t i = 0; r == 0 && i < sizes.count; i++)
		r = add_shape(spec, source, cell, sizes.values[i], request);
	return r;
}

static int check_cells(const struct cost_spec *spec, const struct request *request)
{
	const struct cell *first = &request->cells[0];

	if (request->cell_count > 1 && spec->use.relied_on)
		return fail(-EINVAL, "%s takes one KDF, one memory size and one target, not a list",
			    spec->use.name.text);
	if (first->auto_memory && spec->min_memory_kib > first->cost.memory_kib)
		return fail_without(
			"--min-mem", -ENOMEM,
			"--min-mem %s is more than %s, which is %s. Give a lower --min-mem.",
			format_size_option(spec->min_memory_kib).text,
			format_size(first->cost.memory_kib).text, first->size_limit);
	if (request->cell_count == 1 && !first->auto_memory &&
	    spec->min_memory_kib > first->asked_memory_kib)
		return fail_without("--min-mem", -EINVAL,
				    "--min-mem %s is more than the %s that it should lower",
				    format_size_option(spec->min_memory_kib).text,
				    format_size(first->asked_memory_kib).text);
	return 0;
}

bool request_is_for_argon2(const struct cost_spec *cost)
{
	return cost->memory_kib.count || cost->m_cost.count || cost->min_memory_kib ||
	       list_first(&cost->t_cost, UINT64_MAX) < PBKDF2_ITERATIONS_MIN ||
	       list_first(&cost->threads, 1) > 1;
}

int request_check_memory(const struct cost_spec *spec, const struct kdf *kdfs, size_t count)
{
	if (spec->m_cost.count && (spec->memory_kib.count || spec->auto_memory))
		return fail(-EINVAL, "--m-cost and --mem both set the memory; give one");
	for (size_t i = 0; i < count; i++)
		if (kdfs[i].memory != MEMORY_NONE)
			return 0;
	/* Nobody can know that of a black box in advance. */
	if (kdfs[0].family == KDF_PHS && spec->memory_kib.count && !spec->use.relied_on)
		notice("no m_cost that %s takes sets its memory, so --mem does not apply.",
		       kdfs[0].name);
	else if (spec->memory_kib.count || spec->m_cost.count || spec->min_memory_kib)
		return fail(-EINVAL,
			    "%s has no memory cost, so --mem, --m-cost and --min-mem do not apply",
			    kdfs[0].name);
	return 0;
}

int request_add_cells(const struct cost_spec *spec, const struct timings *timings,
		      struct request *request)
{
	const struct kdf_selection *selection = &request->selection;
	int r = request_check_memory(spec, selection->kdfs, selection->count);

	if (r < 0)
		return r;
	request->cells_per_shape = time_axis(spec).count;
	request->cells = calloc(CELLS_MAX, sizeof(*request->cells));
	if (!request->cells)
		return fail_no_memory();
	for (size_t i = 0; r == 0 && i < selection->count; i++)
		r = add_kdf(spec, timings, &selection->kdfs[i], request);
	if (r < 0)
		return r;
	return check_cells(spec, request);
}

void request_free(struct request *request)
{
	registry_selection_free(&request->selection);
	free(request->cells);
	*request = (struct request){ 0 };
}
