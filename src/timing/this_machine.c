// SPDX-License-Identifier: GPL-2.0-or-later
#include "timing/this_machine.h"

#include "base/activity.h"
#include "base/clock.h"
#include "calibrate/sampling.h"
#include "kdf/libcryptsetup.h"

/* Beyond this size the time per KiB hardly changes, and a run takes too long. */
#define STAND_IN_KIB_MAX KIB_PER_GIB
/* After this much measuring, any model of the KDF stands in, or else a small new one. */
#define PATIENCE_MS 6000
#define HURRIED_KIB (64 * KIB_PER_MIB)

double this_machine_guess_ms(const struct kdf_cost *shape, double longest_ms)
{
	return fmax(sampling_usual_ms(longest_ms), 2 * sampling_guess_least_ms(shape));
}

static uint64_t room_kib(void *context, const struct kdf *kdf, struct line *out_limit)
{
	const struct this_machine *here = context;
	struct memory_room room = live_room(here->machine, kdf);

	*out_limit = room.limit;
	return room.kib;
}

static struct sampling plan_sampling(struct this_machine *here, const struct cell *cell)
{
	struct sampling sampling = { .longest_ms = cell->longest_ms,
				     .limit_ms = INFINITY,
				     .patience_ms = cell->patience_ms,
				     .needs_slope = isnan(cell->target_ms) };

	if (here->max_time_ms) {
		sampling.limit_ms = fmax(here->max_time_ms - here->spent_ms, 1);
		sampling.budget_ms = sampling.limit_ms / (double)MAX(here->shapes_ahead, 1);
	}
	here->shapes_ahead -= here->shapes_ahead > 0;
	return sampling;
}

/* The others have no memory, map it themselves, or may not share a process between runs. */
static bool can_keep_memory(const struct kdf *kdf)
{
	return kdf->family == KDF_ARGON2I || kdf->family == KDF_ARGON2ID ||
	       kdf->family == KDF_ARGON2D;
}

static int measure(struct this_machine *here, const struct cell *cell,
		   const struct sampling *sampling, struct model *model)
{
	const struct black_boxes *boxes = &here->black_boxes;
	struct keeper keeper = { 0 };
	struct live live = { .machine = here->machine,
			     .kdf = cell->kdf,
			     .may_shrink = cell->default_memory,
			     .verbose = here->verbose,
			     .keeper = can_keep_memory(cell->kdf) ? &keeper : NULL };
	const struct probe probe = live_probe(&live);
	struct sampling informed = *sampling;
	double start_ms = now_ms();
	int r = 0;

	*model = (struct model){ .kdf = cell->kdf,
				 .shape = cell->cost,
				 .asked_memory_kib = cell->cost.memory_kib,
				 .scale = cell->kdf->scale };
	activity_begin(line_printf("timing %s", kdf_describe(cell->kdf, &cell->cost).text).text,
		       this_machine_guess_ms(&cell->cost, sampling->longest_ms));
	if (boxes->resolve)
		r = boxes->resolve(boxes->context, &live, &model->shape, sampling->limit_ms);
	model->scale.min_t_cost = MAX(model->scale.min_t_cost, live.least_t_cost);
	informed.known_least_ms = live.least_ms;
	if (r == 0)
		r = sampling_measure(&informed, &probe, model);
	here->spent_ms += now_ms() - start_ms;
	return r;
}

static int find_model(void *context, const struct cell *cell, struct model *out)
{
	struct this_machine *here = context;
	const struct model *known = model_list_find(&here->measured, cell);
	struct sampling sampling;
	int r;

	if (known) {
		*out = *known;
		return 0;
	}
	if (here->failed_cell.kdf == cell->kdf &&
	    kdf_same_shape(&here->failed_cell.cost, &cell->cost))
		return failure_raise(&here->failure);
	sampling = plan_sampling(here, cell);
	r = measure(here, cell, &sampling, out);
	if (r == 0)
		return model_list_add(&here->measured, out);
	here->failed_cell = *cell;
	here->failure.code = 0;
	return failure_keep(&here->failure, r);
}

static int run_in_full(void *context, const struct kdf *kdf, const struct kdf_cost *cost,
		       double expected_ms, struct sample *out_sample)
{
	const struct this_machine *here = context;
	struct live live = { .machine = here->machine, .kdf = kdf, .verbose = here->verbose };
	const struct probe probe = live_probe(&live);

	activity_begin(line_printf("verifying %s, %s", kdf_describe(kdf, cost).text,
				   kdf_describe_t_cost(kdf->family, cost->t_cost).text)
			       .text,
		       expected_ms);
	return probe_run(&probe, cost, sampling_deadline_ms(expected_ms), out_sample);
}

/* At boot all of the RAM is free, whatever limits this process now. */
static void limit_boot_memory(void *context, struct memory_room *room)
{
	const struct this_machine *here = context;

	if (here->machine->total_memory_kib)
		memory_room_lower(room, kdf_room_within(here->machine->total_memory_kib),
				  "this machine's RAM");
}

static int defaults(void *context, const struct kdf *kdf, uint32_t *out_threads,
		    struct list *out_sizes_kib)
{
	const struct this_machine *here = context;

	(void)out_sizes_kib;
	*out_threads =
		kdf->serial ? 1 : MIN(machine_default_threads(here->machine), kdf->max_threads);
	return 0;
}

static uint32_t granted_threads(void *context, uint32_t timed_threads)
{
	const struct kdf_cost asked = { .memory_kib = KIB_PER_MIB, .threads = LUKS_THREADS_MAX };

	(void)context, (void)timed_threads;
	return libcryptsetup_granted(&asked).threads;
}

static int check_cost(void *context, const struct kdf *kdf, const struct kdf_cost *cost)
{
	struct kdf_cost small = *cost;

	(void)context;
	/* Lack of memory is left to the search, which reports it for each cell. */
	kdf_set_memory(kdf, MIN(small.memory_kib, KIB_PER_MIB), &small);
	return kdf->library->check && kdf->library->check(kdf, &small) < 0 ? -EINVAL : 0;
}

static struct kdf_cost stand_in(void *context, const struct kdf *kdf, struct kdf_cost shape)
{
	const struct this_machine *here = context;
	double best_ratio = SIMILAR_SIZE_RATIO;
	uint64_t kib = MIN(shape.memory_kib, STAND_IN_KIB_MAX);

	/* Lanes beyond the CPUs take turns, which costs about the same as having fewer. */
	shape.threads =
		MAX(MIN(shape.threads, MIN(here->machine->online_cpus, kdf->max_threads)), 1);
	kib = MAX(MIN(kib, live_room(here->machine, kdf).kib / 10 * 9), 32);
	kdf_set_memory(kdf, kib, &shape);
	if (here->spent_ms > PATIENCE_MS) {
		kdf_set_memory(kdf, MIN(kib, HURRIED_KIB), &shape);
		best_ratio = INFINITY;
	}
	FOR_EACH (model, here->measured.all, here->measured.count) {
		double ratio = size_ratio(model->shape.memory_kib, kib);

		if (kdf_same(model->kdf, kdf) && model->shape.threads == shape.threads &&
		    ratio < best_ratio) {
			shape = model->shape;
			best_ratio = ratio;
		}
	}
	return shape;
}

static int digest_model(void *context, const struct cell *cell, struct model *out)
{
	const struct sampling sampling = { .longest_ms = cell->longest_ms, .limit_ms = INFINITY };

	return measure(context, cell, &sampling, out);
}

struct timed_machine this_machine_source(struct this_machine *here)
{
	return (struct timed_machine){
		.times = { room_kib, find_model, run_in_full, here, .takes_time = true },
		.is_this_one = true,
		.limit_boot_memory = limit_boot_memory,
		.defaults = defaults,
		.granted_threads = granted_threads,
		.check_cost = check_cost,
		.stand_in = stand_in,
		.digest_model = digest_model,
	};
}

void this_machine_free(struct this_machine *here)
{
	free(here->measured.all);
}
