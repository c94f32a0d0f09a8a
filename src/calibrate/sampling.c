// SPDX-License-Identifier: GPL-2.0-or-later
#include "calibrate/sampling.h"

#include "calibrate/fit.h"

#define SHORT_RUNS 3
#define LONG_RUNS_IN_USUAL_TIME 4
/* The fixed cost varies by 10 ms from run to run, which would tilt a shorter line. */
#define LONG_RUN_LEAST_MS 300
/* Where the usual time is short, a long run leaves the rest of it to the short runs. */
#define LONG_RUN_MOST_SHARE 0.6
/* A run that has this share of the wanted length is repeated, and not made longer. */
#define LONG_ENOUGH_SHARE 0.6
/* A long run is at least this many times a short one's work, and the fixed cost. */
#define LONG_RUN_FACTOR 3
/* Warm runs need less, if the line is read no further out than this many short runs. */
#define NEAR_FACTOR 2
#define NEAR_RUNS 10
/* Shares of the longest time: what paging may take, and by how much it may exceed a pass. */
#define PAGING_SHARE 0.05
#define ODD_PAGING_SHARE 0.01
/* Paging that takes longer than this many passes gets a third look. */
#define COLD_PASSES 1.5
/* A run has at most this many times the work of the longest before it. */
#define GROWTH_MAX 32
/* The standard error of the slope that ends sampling at the usual time. */
#define USUAL_ERROR 0.025
/* No tolerance or noise brings a target within reach if the least cost takes this much longer. */
#define OUT_OF_REACH 1.3
/* From this much work in a run, the kernel's accounting gives a usable guess at the slope. */
#define GUESSABLE_MS 60

struct sampler {
	const struct sampling *sampling;
	const struct probe *probe;
	struct model *model;
	uint32_t short_t_cost, greatest_t_cost;
	size_t fresh_short_runs;
	bool has_repeated_first; /* which may have met cold memory or a sleepy CPU */
	bool keeps_memory;       /* so far as the runs have shown */
	double idle_ms, wall_ms; /* of the runs so far */
};

double sampling_usual_ms(double longest_ms)
{
	return fmin(fmax(0.08 * longest_ms, fmin(500, 3 * longest_ms)), 6000);
}

double sampling_guess_least_ms(const struct kdf_cost *shape)
{
	/* Four passes, at about a millisecond for each MiB, pass and thread. */
	return 4 * (double)shape->memory_kib / KIB_PER_MIB / MAX(shape->threads, 1);
}

double sampling_deadline_ms(double expected_ms)
{
	return 15000 + 20 * expected_ms;
}

/* A limit of 0 is none. */
static double at_most(double ms, double limit_ms)
{
	return limit_ms ? fmin(ms, limit_ms) : ms;
}

static double usual_ms(const struct sampling *sampling)
{
	return at_most(sampling_usual_ms(sampling->longest_ms), sampling->budget_ms);
}

static double time_allowed_ms(const struct sampling *sampling)
{
	return at_most(at_most(sampling->limit_ms, sampling->budget_ms), sampling->patience_ms);
}

/* If the first run may well be the only one, it should be at a cost that can be the answer. */
static uint32_t first_t_cost(const struct sampler *sampler)
{
	const struct sampling *sampling = sampler->sampling;
	double least_ms = sampling_guess_least_ms(&sampler->model->shape);

	if (3 * least_ms > time_allowed_ms(sampling) ||
	    (!sampling->needs_slope && least_ms > OUT_OF_REACH * sampling->longest_ms))
		return sampler->model->scale.min_t_cost;
	return sampler->short_t_cost;
}

static uint32_t least_long_t_cost(const struct sampler *sampler, const struct model *line)
{
	double short_work = scale_work(&line->scale, sampler->short_t_cost);
	double short_ms = model_predict_ms(line, sampler->short_t_cost);

	if (sampler->keeps_memory && sampler->sampling->longest_ms < NEAR_RUNS * short_ms)
		return scale_t_cost_within(&line->scale, NEAR_FACTOR * short_work);
	return scale_t_cost_within(&line->scale, LONG_RUN_FACTOR * short_work);
}

static uint32_t long_t_cost(const struct sampler *sampler)
{
	struct model line = *sampler->model;
	const struct scale *scale = &line.scale;
	uint32_t greatest = sampler->greatest_t_cost, t_cost;
	double usual = usual_ms(sampler->sampling);
	double run_ms = fmax(usual / LONG_RUNS_IN_USUAL_TIME,
			     fmin(LONG_RUN_LEAST_MS, LONG_RUN_MOST_SHARE * usual));
	double greatest_ms, growth;

	if (sampler->keeps_memory) {
		line.fixed_ms -= line.paging_ms;
		line.scale.min_t_cost = sampler->short_t_cost;
	}
	greatest_ms = model_predict_ms(&line, greatest);
	/* Time may go with the work although no growth has shown yet, so keep the run short. */
	growth = fmin(GROWTH_MAX, fmax(2, 8 * run_ms / greatest_ms));
	if (line.slope_count > 0) {
		run_ms = fmax(run_ms, LONG_RUN_FACTOR * line.fixed_ms);
		if (greatest_ms >= LONG_ENOUGH_SHARE * run_ms)
			return greatest;
	}
	t_cost = MIN(model_t_cost_within(&line, run_ms),
		     scale_t_cost_within(scale, growth * fmax(scale_work(scale, greatest), 1)));
	t_cost = MAX(t_cost, least_long_t_cost(sampler, &line));
	if (greatest == sampler->short_t_cost && greatest < scale->max_t_cost)
		greatest++;
	return MAX(t_cost, greatest);
}

/* Of two slopes that disagree, one was stalled. */
static bool needs_another_look(const struct model *model)
{
	if (model->slope_count == 2)
		return model->disturbance & DISTURBED_BY_SPREAD;
	return model->slope_count == 0 || model->has_odd_slope;
}

struct next_run {
	uint32_t t_cost;
	bool warm;
};

/*
 * A round is a short run in fresh memory, a short one in the same memory, and a long one. They
 * take turns, so that a drift in the machine's speed reaches all.
 */
static struct next_run next_in_round(const struct sampler *sampler, uint32_t long_t_cost)
{
	const struct sample *last = &sampler->model->samples[sampler->model->sample_count - 1];
	/* Where time is short, another look has only the runs that can tell which was stalled. */
	bool only_checks = needs_another_look(sampler->model) &&
			   last->t_cost != sampler->short_t_cost &&
			   sampler->idle_ms > usual_ms(sampler->sampling);

	if (sampler->keeps_memory && (!last->warm || only_checks))
		return (struct next_run){ sampler->short_t_cost, true };
	if (sampler->fresh_short_runs < SHORT_RUNS && last->t_cost != sampler->short_t_cost)
		return (struct next_run){ sampler->short_t_cost, false };
	return (struct next_run){ long_t_cost, sampler->keeps_memory };
}

static double expected_ms(const struct model *model, struct next_run run)
{
	return model_predict_ms(model, run.t_cost) - run.warm * model->paging_ms;
}

/* One run is enough to show that no target can be met, unless a first touch made up most of it. */
static bool is_plainly_too_slow(const struct sampler *sampler)
{
	const struct model *model = sampler->model;
	double least_ms = model_predict_ms(model, model->scale.min_t_cost);

	return !sampler->sampling->needs_slope &&
	       sampler->greatest_t_cost >= model->scale.min_t_cost &&
	       least_ms - model->fixed_ms >
		       fmax(OUT_OF_REACH * sampler->sampling->longest_ms, 500) &&
	       model->fixed_ms < least_ms / 2;
}

/* Fresh memory may have been cold. One such run will do if its paging is usual and small. */
static bool doubts_paging(const struct sampler *sampler)
{
	const struct model *model = sampler->model;
	double longest_ms = sampler->sampling->longest_ms;
	double odd_ms = model->paging_ms - ODD_PAGING_SHARE * longest_ms;

	if (model->fresh_count == 1)
		return odd_ms > model->work_ms || model->paging_ms > PAGING_SHARE * longest_ms;
	return model->fresh_count < SHORT_RUNS && odd_ms > COLD_PASSES * model->work_ms;
}

static bool knows_enough(const struct sampler *sampler, double next_ms)
{
	const struct model *model = sampler->model;
	double usual = usual_ms(sampler->sampling);

	if (needs_another_look(model) || !(sampler->keeps_memory || sampler->has_repeated_first))
		return false;
	if (model->slope_count >= 2 &&
	    model->spread / sqrt((double)model->slope_count) <= USUAL_ERROR)
		return sampler->idle_ms + next_ms / 2 >= usual;
	return !sampler->sampling->budget_ms && sampler->idle_ms + next_ms > 2 * usual;
}

static bool has_an_answer(const struct sampler *sampler)
{
	const struct model *model = sampler->model;

	return model->slope_count > 0 ||
	       (model->sample_count > 0 && !model->samples[0].black_box &&
		model->shape.memory_kib &&
		model_predict_ms(model, sampler->greatest_t_cost) - model->fixed_ms >=
			GUESSABLE_MS);
}

static bool is_out_of_time(const struct sampler *sampler, double next_ms)
{
	double slowness = sampler->idle_ms > 0 ? sampler->wall_ms / sampler->idle_ms : 1;

	return has_an_answer(sampler) &&
	       sampler->wall_ms + next_ms * slowness > time_allowed_ms(sampler->sampling);
}

static void release_memory(const struct sampler *sampler)
{
	struct model *model = sampler->model;
	double ms = sampler->probe->release ? sampler->probe->release(sampler->probe->context) : 0;

	if (ms > 0 && (model->release_ms == 0 || ms < model->release_ms))
		model->release_ms = ms;
}

static bool has_run_below_scale(const struct model *model)
{
	FOR_EACH (sample, model->samples, model->sample_count)
		if (sample->t_cost < model->scale.min_t_cost)
			return true;
	return false;
}

/* Returns 1 if the time ran out, but the earlier runs will do. */
static int take_sample(struct sampler *sampler, struct next_run run, double expected_ms)
{
	uint32_t t_cost = run.t_cost;
	struct model *model = sampler->model;
	struct sample *sample = &model->samples[model->sample_count];
	double deadline_ms = sampling_deadline_ms(expected_ms);
	double left_ms = sampler->sampling->limit_ms - sampler->wall_ms;
	struct kdf_cost cost = model->shape;
	int r;

	cost.t_cost = t_cost;
	if (!run.warm)
		release_memory(sampler);
	r = probe_run(sampler->probe, &cost, fmax(fmin(deadline_ms, left_ms), 1), sample);
	if (run.warm && r != -ETIME && (r < 0 || !sample->warm)) {
		/* It lies on neither line. Fresh runs take over, and show any real fault. */
		sampler->keeps_memory = false;
		if (r == 0)
			sampler->wall_ms += sample->wall_ms + sample->discarded_ms;
		return 0;
	}
	if (r == -EDOM && t_cost < model->scale.min_t_cost && !has_run_below_scale(model)) {
		/* This library runs nothing below its scale, so the short runs start there. */
		sampler->short_t_cost = model->scale.min_t_cost;
		return 0;
	}
	if (r == -ETIME && left_ms < deadline_ms && has_an_answer(sampler))
		return 1;
	if (r == -ETIME && left_ms < deadline_ms)
		return fail_without("--max-time", r,
				    "--max-time ran out before %s could be timed; allow more",
				    kdf_describe(model->kdf, &model->shape).text);
	if (r < 0)
		return r;
	sampler->idle_ms += sample_idle_ms(sample);
	sampler->wall_ms += sample->wall_ms + sample->discarded_ms;
	sampler->fresh_short_runs += !sample->warm && t_cost == sampler->short_t_cost;
	sampler->has_repeated_first |=
		model->sample_count > 0 && t_cost == model->samples[0].t_cost && !sample->warm;
	sampler->greatest_t_cost = MAX(sampler->greatest_t_cost, t_cost);
	model->sample_count++;
	fit_model(model);
	return 0;
}

int sampling_measure(const struct sampling *sampling, const struct probe *probe,
		     struct model *model)
{
	struct sampler sampler = { sampling, probe, model,
				   .short_t_cost = kdf_shortest_t_cost(model->kdf, &model->scale),
				   .keeps_memory = probe->release };
	/* The least cost on a slow board: about 10 ms for each MiB. */
	double slowest_ms =
		fmax(10 * (double)model->shape.memory_kib / KIB_PER_MIB, sampling->known_least_ms);
	int r = 0;

	while (r == 0 && model->sample_count == 0)
		r = take_sample(&sampler, (struct next_run){ first_t_cost(&sampler), false },
				slowest_ms);
	while (r == 0 && model->sample_count < MODEL_SAMPLES_MAX &&
	       !is_plainly_too_slow(&sampler)) {
		const struct next_run long_run = { long_t_cost(&sampler), sampler.keeps_memory };
		struct next_run run = { sampler.short_t_cost, false };

		if (long_run.t_cost > sampler.greatest_t_cost ||
		    !knows_enough(&sampler, expected_ms(model, long_run)))
			run = next_in_round(&sampler, long_run.t_cost);
		else if (!doubts_paging(&sampler))
			break;
		if (is_out_of_time(&sampler, expected_ms(model, run)))
			break;
		r = take_sample(&sampler, run, model_predict_ms(model, run.t_cost));
	}
	release_memory(&sampler);
	if (r >= 0)
		fit_model(model);
	return MIN(r, 0);
}
