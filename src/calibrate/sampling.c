// SPDX-License-Identifier: GPL-2.0-or-later
#include "calibrate/sampling.h"

#include <math.h>

#include "base/units.h"

#define RUNS_IN_USUAL_TIME 5
#define ANCHOR_RUNS 3
#define OVERHEAD_DEADLINE_MS 1000
/* A run has at most this many times the work of the longest before it. */
#define GROWTH_MAX 32
/* Standard errors of the slope that end sampling at half the usual time, and at the usual time. */
#define QUIET_ERROR 0.005
#define USUAL_ERROR 0.025

struct effort {
	double idle_ms, wall_ms;
	uint32_t greatest_t_cost;
};

double sampling_usual_ms(double longest_ms)
{
	return fmin(fmax(0.08 * longest_ms, fmin(600, 3 * longest_ms)), 6000);
}

double sampling_deadline_ms(double expected_ms)
{
	return 15000 + 20 * expected_ms;
}

static struct effort effort_so_far(const struct model *model)
{
	struct effort effort = { 0 };

	for (size_t i = 0; i < model->sample_count; i++) {
		effort.idle_ms += sample_idle_ms(&model->samples[i]);
		effort.wall_ms += model->samples[i].wall_ms;
		effort.greatest_t_cost = MAX(effort.greatest_t_cost, model->samples[i].t_cost);
	}
	return effort;
}

static double usual_ms(const struct sampling *sampling)
{
	return fmin(sampling_usual_ms(sampling->longest_ms), sampling->budget_ms ?: INFINITY);
}

static uint32_t next_t_cost(const struct sampling *sampling, const struct model *model,
			    uint32_t greatest)
{
	const struct scale *scale = &model->scale;
	double least_ms = model_predict_ms(model, scale->min_t_cost);
	double run_ms = usual_ms(sampling) / RUNS_IN_USUAL_TIME;
	double growth;
	uint32_t t_cost;

	if (!model_has_long_passes(model)) {
		/* The first runs warm the machine up, and the fastest of them is the anchor. */
		if (model->sample_count < ANCHOR_RUNS && least_ms < run_ms)
			return scale->min_t_cost;
		/* The slope is a difference from the anchor, so it needs some distance. */
		run_ms = fmax(run_ms,
			      fmin(4 * least_ms, fmax(sampling->longest_ms / 2, 2 * least_ms)));
	}
	if (model->slope_count > 0 && model_predict_ms(model, greatest) >= 0.6 * run_ms)
		return greatest;
	/* Time may go with the work although no growth has shown yet, so keep the run short. */
	growth = fmin(GROWTH_MAX, fmax(2, 8 * usual_ms(sampling) / RUNS_IN_USUAL_TIME /
						  model_predict_ms(model, greatest)));
	t_cost = MIN(model_t_cost_within(model, run_ms),
		     scale_t_cost_within(scale, growth * fmax(scale_work(scale, greatest), 1)));
	if (model->slope_count == 0 && greatest < scale->max_t_cost)
		greatest++;
	return MAX(t_cost, greatest);
}

/* One run is enough to show that no target can be met, unless a first touch made up most of it. */
static bool is_plainly_too_slow(const struct sampling *sampling, const struct model *model)
{
	double least_ms = model_predict_ms(model, model->scale.min_t_cost);

	if (!model_has_long_passes(model))
		return !sampling->needs_slope && least_ms > fmax(2 * sampling->longest_ms, 1000);
	return least_ms - model->fixed_ms > fmax(1.3 * sampling->longest_ms, 500) &&
	       model->fixed_ms < least_ms / 2;
}

static bool knows_enough(const struct sampling *sampling, const struct model *model,
			 const struct effort *spent, double next_ms)
{
	double usual = usual_ms(sampling);
	double error = model->spread / sqrt((double)MAX(model->slope_count, 1));

	if (model->slope_count < 2)
		return model->slope_count == 1 && next_ms > 2 * usual &&
		       !model_has_long_passes(model);
	if (model->slope_count < 3 && next_ms < usual / 2)
		return false;
	if (model->slope_count >= 4 && error <= QUIET_ERROR && spent->idle_ms >= usual / 2)
		return true;
	if (error <= USUAL_ERROR && spent->idle_ms + next_ms / 2 >= usual)
		return true;
	return !sampling->budget_ms && model->slope_count >= 3 &&
	       spent->idle_ms + next_ms > 2 * usual;
}

static bool is_out_of_time(const struct sampling *sampling, const struct model *model,
			   const struct effort *spent, double next_ms)
{
	double slowness = spent->idle_ms > 0 ? spent->wall_ms / spent->idle_ms : 1;
	double bound_ms =
		fmin(fmin(sampling->budget_ms ?: INFINITY, sampling->patience_ms ?: INFINITY),
		     sampling->limit_ms);

	return model->slope_count > 0 && spent->wall_ms + next_ms * slowness > bound_ms;
}

static int take_sample(const struct probe *probe, struct model *model, uint32_t t_cost,
		       double expected_ms, double left_ms)
{
	double deadline_ms = sampling_deadline_ms(expected_ms);
	struct kdf_cost cost = model->shape;
	int r;

	cost.t_cost = t_cost;
	r = probe->run(probe->context, &cost, fmax(fmin(deadline_ms, left_ms), 1),
		       &model->samples[model->sample_count]);
	if (r == -ETIME && left_ms < deadline_ms && model->slope_count > 0)
		return 1;
	if (r == -ETIME && left_ms < deadline_ms)
		return fail(r, "--max-time ran out before %s could be timed; allow more",
			    kdf_describe(model->kdf, &model->shape).text);
	if (r < 0)
		return r;
	model->sample_count++;
	model_fit(model);
	return 0;
}

/*
 * On one thread, CPU accounting cannot tell the passes from the library's other work, such as
 * LUKS's anti-forensic stripes. A run with next to no memory shows that work alone.
 * Returns the time that it took.
 */
static double measure_overhead(const struct probe *probe, double left_ms, struct model *model)
{
	struct kdf_cost cost = model->shape;
	struct sample sample;

	if (!model_has_long_passes(model) || sample_has_workers(&model->samples[0]) ||
	    left_ms < OVERHEAD_DEADLINE_MS)
		return 0;
	kdf_set_memory(model->kdf, MAX(model->kdf->min_memory_kib, 8 * cost.threads), &cost);
	cost.t_cost = model->scale.min_t_cost;
	if (probe->run(probe->context, &cost, OVERHEAD_DEADLINE_MS, &sample) < 0)
		return OVERHEAD_DEADLINE_MS;
	model->overhead_ms =
		fmin(sample.cpu_ms - sample.system_ms, 0.2 * sample_idle_ms(&model->samples[0]));
	model_fit(model);
	return sample.wall_ms;
}

int sampling_measure(const struct sampling *sampling, const struct probe *probe,
		     struct model *model)
{
	/* The least cost on a slow board: about 10 ms for each MiB. */
	double expected_ms = 10 * (double)model->shape.memory_kib / KIB_PER_MIB;
	double limit_ms = sampling->limit_ms;
	int r = take_sample(probe, model, model->scale.min_t_cost, expected_ms, limit_ms);

	if (r == 0)
		limit_ms -= measure_overhead(probe, limit_ms - model->samples[0].wall_ms, model);
	while (r == 0 && model->sample_count < MODEL_SAMPLES_MAX &&
	       !is_plainly_too_slow(sampling, model)) {
		struct effort spent = effort_so_far(model);
		uint32_t t_cost = next_t_cost(sampling, model, spent.greatest_t_cost);
		double next_ms = model_predict_ms(model, t_cost);

		if (t_cost == spent.greatest_t_cost &&
		    knows_enough(sampling, model, &spent, next_ms))
			break;
		if (is_out_of_time(sampling, model, &spent, next_ms))
			break;
		r = take_sample(probe, model, t_cost, next_ms, limit_ms - spent.wall_ms);
	}
	return MIN(r, 0);
}
