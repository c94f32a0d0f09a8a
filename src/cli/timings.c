// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/timings.h"

#include <math.h>

#include "base/clock.h"
#include "base/message.h"
#include "cli/progress.h"
#include "kdf/libcryptsetup.h"
#include "kdf/libraries.h"
#include "measure/run.h"

/* The effort for a given t_cost, whose time is not known yet. */
#define GIVEN_COST_LONGEST_MS 5000

int timings_open(const struct options *options, struct timings *out)
{
	*out = (struct timings){ .options = options };
	machine_read("", &out->machine);
	return 0;
}

void timings_close(struct timings *timings)
{
	free(timings->models);
}

double timings_guess_ms(const struct kdf_cost *shape, double longest_ms)
{
	/* Two runs of four passes, at about a millisecond for each MiB, pass and thread. */
	double two_runs_ms = 8 * (double)shape->memory_kib / KIB_PER_MIB / shape->threads;

	return fmax(sampling_usual_ms(longest_ms ?: GIVEN_COST_LONGEST_MS), two_runs_ms);
}

static uint64_t less_overhead(uint64_t kib)
{
	return kib - MIN(kib, UNLOCK_OVERHEAD_KIB);
}

static uint64_t room_kib(void *context, const struct kdf *kdf, struct line *out_limit)
{
	const struct timings *timings = context;
	struct memory_room room = timings->machine.room;

	room.kib = less_overhead(room.kib);
	if (kdf->library == &kdf_libcryptsetup && kdf->memory != MEMORY_NONE) {
		const struct kdf_cost most = { .memory_kib = kdf->max_memory_kib, .threads = 1 };

		memory_room_lower(
			&room, libcryptsetup_granted(&most).memory_kib,
			"libcryptsetup's own ceiling (half of the RAM, or of the free RAM)");
	}
	*out_limit = room.limit;
	return room.kib;
}

struct live_probe {
	const struct timings *timings;
	const struct kdf *kdf;
};

static int run_live(void *context, const struct kdf_cost *cost, double deadline_ms,
		    struct sample *out_sample)
{
	const struct live_probe *probe = context;
	const struct run run = {
		.machine = &probe->timings->machine,
		.kdf = probe->kdf,
		.cost = *cost,
		.password_length = DEFAULT_PASSWORD_LENGTH,
		.salt_length = DEFAULT_SALT_LENGTH,
	};
	int r = run_once(&run, deadline_ms, out_sample);

	if (r == 0 && probe->timings->options->verbose)
		notice("sample: %s, t=%u: %.1f ms wall, %.1f ms CPU (%.1f ms system), %.1f ms if "
		       "idle",
		       kdf_describe(probe->kdf, cost).text, cost->t_cost, out_sample->wall_ms,
		       out_sample->cpu_ms, out_sample->system_ms, sample_idle_ms(out_sample));
	return r;
}

static struct sampling plan_sampling(struct timings *timings, const struct cell *cell)
{
	struct sampling sampling = {
		.longest_ms = fmax(timings->longest_ms, cell->target_ms) ?: GIVEN_COST_LONGEST_MS,
		.limit_ms = INFINITY,
		.needs_slope = isnan(cell->target_ms),
	};

	if (timings->options->max_time_ms != UNSET) {
		sampling.limit_ms =
			fmax((double)timings->options->max_time_ms - timings->spent_ms, 1);
		sampling.budget_ms = sampling.limit_ms / (double)MAX(timings->shapes_ahead, 1);
	}
	timings->shapes_ahead -= timings->shapes_ahead > 0;
	return sampling;
}

static int measure(struct timings *timings, const struct cell *cell, struct model *model)
{
	struct sampling sampling = plan_sampling(timings, cell);
	struct live_probe live = { timings, cell->kdf };
	const struct probe probe = { run_live, &live };
	double start_ms = now_ms();
	int r;

	*model = (struct model){ .kdf = cell->kdf, .shape = cell->cost, .scale = cell->kdf->scale };
	progress_step(line_printf("timing %s", kdf_describe(cell->kdf, &cell->cost).text).text,
		      timings_guess_ms(&cell->cost, sampling.longest_ms));
	r = sampling_measure(&sampling, &probe, model);
	timings->spent_ms += now_ms() - start_ms;
	return r;
}

static int remember(struct timings *timings, const struct model *model)
{
	struct model *grown =
		reallocarray(timings->models, timings->model_count + 1, sizeof(*model));

	if (!grown)
		return fail_no_memory();
	timings->models = grown;
	timings->models[timings->model_count++] = *model;
	return 0;
}

static int find_model(void *context, const struct cell *cell, struct model *out_model)
{
	struct timings *timings = context;
	int r;

	for (size_t i = 0; i < timings->model_count; i++) {
		if (timings->models[i].kdf == cell->kdf &&
		    kdf_same_shape(&timings->models[i].shape, &cell->cost)) {
			*out_model = timings->models[i];
			return 0;
		}
	}
	r = measure(timings, cell, out_model);
	return r < 0 ? r : remember(timings, out_model);
}

static int run_in_full(void *context, const struct kdf *kdf, const struct kdf_cost *cost,
		       double expected_ms, struct sample *out_sample)
{
	struct live_probe live = { context, kdf };

	progress_step(
		line_printf("verifying %s, t=%u", kdf_describe(kdf, cost).text, cost->t_cost).text,
		expected_ms);
	return run_live(&live, cost, sampling_deadline_ms(expected_ms), out_sample);
}

struct timing_source timings_source(struct timings *timings)
{
	return (struct timing_source){ room_kib, find_model, run_in_full, timings };
}
