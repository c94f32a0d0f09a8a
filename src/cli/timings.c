// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/timings.h"

#include <math.h>

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/progress.h"

/* The effort for a given t_cost, whose time is not known yet. */
#define GIVEN_COST_LONGEST_MS 5000
#define DIGEST_LONGEST_MS 25

int timings_open(const struct options *options, struct timings *out)
{
	out->options = options;
	machine_read("", &out->machine);
	if (options->verify && (options->profiles.count || options->slowdown))
		return fail(
			-EINVAL,
			"--verify cannot be used with %s: this machine is not the one that unlocks",
			options->slowdown ? "--slowdown" : "--profile");
	return profiles_load(&options->profiles, &out->profiles);
}

void timings_close(struct timings *timings)
{
	profiles_free(&timings->profiles);
	plugins_free(&timings->plugins);
	free(timings->models);
}

bool timings_are_of_this_machine(const struct timings *timings)
{
	return !timings->profiles.count && !timings->options->slowdown &&
	       !unlocker_is_grub(timings->options);
}

double timings_guess_ms(const struct kdf_cost *shape, double longest_ms)
{
	/* Two runs of four passes, at about a millisecond for each MiB, pass and thread. */
	double two_runs_ms = 8 * (double)shape->memory_kib / KIB_PER_MIB / shape->threads;

	return fmax(sampling_usual_ms(longest_ms ?: GIVEN_COST_LONGEST_MS), two_runs_ms);
}

static uint64_t room_kib(void *context, const struct kdf *kdf, struct line *out_limit)
{
	const struct timings *timings = context;
	struct memory_room room = { .kib = UINT64_MAX };

	/* A keyslot has to be derived here, whichever machine it is for. */
	if (timings->options->command->bit & WRITES)
		room = live_room(&timings->machine, registry_find(kdf->name, "libcryptsetup"));
	else if (!timings->profiles.count)
		room = live_room(&timings->machine, kdf);
	profiles_limit_memory(&timings->profiles, &room);
	unlocker_limit_memory(timings->options, &room);
	*out_limit = room.limit;
	return room.kib;
}

static struct sampling plan_sampling(struct timings *timings, double longest_ms, bool needs_slope)
{
	const struct options *options = timings->options;
	struct sampling sampling = { .longest_ms = longest_ms / fmax(options->slowdown, 1),
				     .limit_ms = INFINITY,
				     .needs_slope = needs_slope };

	if (options->max_time_ms != UNSET) {
		sampling.limit_ms = fmax((double)options->max_time_ms - timings->spent_ms, 1);
		sampling.budget_ms = sampling.limit_ms / (double)MAX(timings->shapes_ahead, 1);
	}
	timings->shapes_ahead -= timings->shapes_ahead > 0;
	return sampling;
}

static int measure(struct timings *timings, const struct cell *cell,
		   const struct sampling *sampling, struct model *model)
{
	struct live live = { timings->options, &timings->machine, cell->kdf, NULL, false };
	const struct probe probe = live_probe(&live);
	double start_ms = now_ms();
	int r;

	*model = (struct model){ .kdf = cell->kdf,
				 .shape = cell->cost,
				 .asked_memory_kib = cell->cost.memory_kib,
				 .scale = cell->kdf->scale };
	progress_step(line_printf("timing %s", kdf_describe(cell->kdf, &cell->cost).text).text,
		      timings_guess_ms(&cell->cost, sampling->longest_ms));
	r = plugins_resolve(&timings->plugins, &live, &model->shape,
			    fmin(PLUGIN_DEADLINE_MS, sampling->limit_ms));
	if (r == 0)
		r = sampling_measure(sampling, &probe, model);
	timings->spent_ms += now_ms() - start_ms;
	return r;
}

static const struct model *recall(const struct timings *timings, const struct cell *cell)
{
	for (size_t i = 0; i < timings->model_count; i++) {
		const struct model *model = &timings->models[i];
		struct kdf_cost asked = model->shape;

		if (model->asked_memory_kib && model->kdf->memory == MEMORY_OPAQUE)
			kdf_set_memory(model->kdf, model->asked_memory_kib, &asked);
		else if (model->kdf->memory == MEMORY_OPAQUE)
			asked.memory_kib = 0;
		if (kdf_same(model->kdf, cell->kdf) && kdf_same_shape(&asked, &cell->cost))
			return model;
	}
	return NULL;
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

static int measure_once(struct timings *timings, const struct cell *cell, double longest_ms,
			struct model *out)
{
	struct sampling sampling;
	int r;

	if (timings->failed_cell.kdf == cell->kdf &&
	    kdf_same_shape(&timings->failed_cell.cost, &cell->cost))
		return fail(timings->failed_error, "%s", timings->failed_message.text);
	sampling = plan_sampling(timings, longest_ms, isnan(cell->target_ms));
	r = measure(timings, cell, &sampling, out);
	if (r < 0) {
		timings->failed_cell = *cell;
		timings->failed_error = r;
		timings->failed_message = line_printf("%s", failure_message());
	}
	return r;
}

static int find_model(struct timings *timings, const struct cell *cell,
		      enum profile_latitude latitude, double longest_ms, struct model *out)
{
	const struct model *known = recall(timings, cell);
	int r = 0;

	if (timings->profiles.count)
		r = profiles_model(&timings->profiles, cell, latitude, out);
	else if (known)
		*out = *known;
	else
		r = measure_once(timings, cell, longest_ms, out);
	if (r < 0)
		return r;
	r = known ? 0 : remember(timings, out);
	model_stretch(out, timings->options->slowdown ?: 1);
	return r;
}

static int model_for_cell(void *context, const struct cell *cell, struct model *out_model)
{
	struct timings *timings = context;

	return find_model(timings, cell,
			  timings->options->command->bit & WRITES ? PROFILE_ANY_KEY_SIZE
								  : PROFILE_AS_MEASURED,
			  fmax(timings->longest_ms, cell->target_ms) ?: GIVEN_COST_LONGEST_MS,
			  out_model);
}

int timings_model(struct timings *timings, const struct kdf *kdf, const struct kdf_cost *cost,
		  enum profile_latitude latitude, double longest_ms, struct model *out)
{
	const struct cell cell = { .kdf = kdf, .cost = *cost, .target_ms = NAN };

	return find_model(timings, &cell, latitude, longest_ms, out);
}

int timings_digest_model(struct timings *timings, struct model *out)
{
	const struct sampling sampling = { .longest_ms = DIGEST_LONGEST_MS, .limit_ms = INFINITY };
	struct cell cell = { .cost = { .threads = 1, .output_length = 32 }, .target_ms = NAN };
	int r = unlocker_kdf(timings->options, &timings->unlocker, KDF_PBKDF2, "sha256", &cell.kdf);

	if (r < 0)
		return r;
	if (timings->profiles.count)
		return profiles_model(&timings->profiles, &cell, PROFILE_DIGEST, out);
	return measure(timings, &cell, &sampling, out);
}

static int run_in_full(void *context, const struct kdf *kdf, const struct kdf_cost *cost,
		       double expected_ms, struct sample *out_sample)
{
	const struct timings *timings = context;
	struct live live = { timings->options, &timings->machine, kdf, NULL, false };
	const struct probe probe = live_probe(&live);

	progress_step(
		line_printf("verifying %s, t=%u", kdf_describe(kdf, cost).text, cost->t_cost).text,
		expected_ms);
	return probe.run(probe.context, cost, sampling_deadline_ms(expected_ms), out_sample);
}

struct timing_source timings_source(struct timings *timings)
{
	return (struct timing_source){ room_kib, model_for_cell, run_in_full, timings };
}
