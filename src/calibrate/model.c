// SPDX-License-Identifier: GPL-2.0-or-later
#include "calibrate/model.h"

#include <math.h>

#include "base/array.h"

/* From here, the kernel time of starting threads for each pass is lost in that of page faults. */
#define LONG_PASS_MS 15.0
/* Slopes this close to the lower quartile are averaged; the rest are stalls or another speed. */
#define INLIER_BAND 0.09
/* The added doubt about a time that was rebuilt from CPU time. */
#define CORRECTION_MARGIN 0.05
#define UNSTEADY_SPREAD 0.15
#define LEAST_WORK_MS 1e-12

static double work_of(const struct model *model, const struct sample *sample)
{
	return scale_work(&model->scale, sample->t_cost);
}

bool model_has_long_passes(const struct model *model)
{
	const struct sample *first = &model->samples[0];

	return !first->black_box && model->shape.memory_kib > 0 &&
	       sample_idle_ms(first) - sample_setup_ms(first) >=
		       LONG_PASS_MS * work_of(model, first);
}

/* A point on the line, from which the other samples give slopes. Disturbance only adds to it. */
struct anchor {
	double work, ms;
};

static double fastest_at(const struct model *model, uint32_t t_cost)
{
	double ms = INFINITY;

	for (size_t i = 0; i < model->sample_count; i++)
		if (model->samples[i].t_cost == t_cost)
			ms = fmin(ms, sample_idle_ms(&model->samples[i]));
	return ms;
}

static struct anchor find_anchor(const struct model *model, bool long_passes)
{
	const struct sample *base = model->samples,
			    *last = &model->samples[model->sample_count - 1];
	double setup_ms = INFINITY;

	for (const struct sample *sample = model->samples; sample <= last; sample++) {
		setup_ms = fmin(setup_ms, sample_setup_ms(sample) + model->overhead_ms);
		/* A black box's least costs may all take the same time, so its line starts higher
		 * up. */
		if (sample->black_box && sample->t_cost < last->t_cost &&
		    work_of(model, sample) <= work_of(model, last) / 2)
			base = sample;
	}
	if (long_passes)
		return (struct anchor){ 0, setup_ms };
	return (struct anchor){ work_of(model, base), fastest_at(model, base->t_cost) };
}

static size_t collect_slopes(const struct model *model, bool long_passes, struct anchor anchor,
			     double *slopes)
{
	double reach = 0;
	size_t count = 0;

	for (size_t i = 0; i < model->sample_count; i++)
		reach = fmax(reach, work_of(model, &model->samples[i]) - anchor.work);
	for (size_t i = 0; i < model->sample_count; i++) {
		const struct sample *sample = &model->samples[i];
		double work = work_of(model, sample) - anchor.work;
		double start_ms =
			long_passes ? sample_setup_ms(sample) + model->overhead_ms : anchor.ms;

		if (work > 0 && work >= 0.4 * reach)
			slopes[count++] =
				fmax((sample_idle_ms(sample) - start_ms) / work, LEAST_WORK_MS);
	}
	array_sort_numbers(slopes, count);
	return count;
}

/*
 * Noise mostly adds time, and short runs suffer more of it than an unlock does, so this starts from
 * the lower quartile. In doubt, that errs towards the stronger key.
 */
static double typical_slope(const double *sorted, size_t count)
{
	double quartile = sorted[count / 4], sum = 0, inliers = 0;

	for (size_t i = 0; i < count; i++) {
		if (fabs(sorted[i] - quartile) <= INLIER_BAND * quartile) {
			sum += sorted[i];
			inliers++;
		}
	}
	return inliers ? sum / inliers : quartile;
}

static void fit_range(struct model *model, const double *sorted, size_t count)
{
	/* One stall among several samples says nothing about a whole unlock. */
	size_t kept = count - (count >= 3 ? 1 + count / 10 : 0);
	double squares = 0;

	for (size_t i = 0; i < kept; i++)
		squares += pow(sorted[i] / model->work_ms - 1, 2);
	model->spread = kept > 1 ? sqrt(squares / (double)(kept - 1)) : 0;
	/* An unlock averages over many such runs, so the quartiles bound it, not the extremes. */
	model->low_factor = fmin(sorted[count / 4] / model->work_ms, 1 / (1 + DRIFT_MARGIN));
	model->high_factor = fmax(sorted[MIN(count - 1 - count / 4, kept - 1)] / model->work_ms,
				  1 + DRIFT_MARGIN);
}

static void judge_disturbance(struct model *model)
{
	double all_ms = 0, disturbed_ms = 0, hidden_ms = 0;
	unsigned int causes = 0;

	for (size_t i = 0; i < model->sample_count; i++) {
		const struct sample *sample = &model->samples[i];

		all_ms += sample_idle_ms(sample);
		hidden_ms += sample_hidden_ms(sample);
		disturbed_ms += sample_disturbance(sample) ? sample_idle_ms(sample) : 0;
		causes |= sample_disturbance(sample);
	}
	/* Runs too short for the kernel's counters show no cause of their own. */
	if (causes != DISTURBED_BY_STALLS)
		causes &= ~(unsigned int)DISTURBED_BY_STALLS;
	model->disturbance = model->spread > UNSTEADY_SPREAD ? DISTURBED_BY_SPREAD : 0;
	if (disturbed_ms > all_ms / 3) {
		model->disturbance |= causes;
		model->low_factor /= 1 + CORRECTION_MARGIN;
		model->high_factor =
			fmax(model->high_factor * (1 + CORRECTION_MARGIN), 1 + hidden_ms / all_ms);
	}
}

void model_fit(struct model *model)
{
	bool long_passes = model_has_long_passes(model);
	struct anchor anchor = find_anchor(model, long_passes);
	double slopes[MODEL_SAMPLES_MAX];

	model->slope_count = collect_slopes(model, long_passes, anchor, slopes);
	/* Until there is a second cost, assume the steepest line through the first. */
	if (model->slope_count == 0)
		slopes[0] = fmax(anchor.ms / fmax(anchor.work, 1), LEAST_WORK_MS);
	model->work_ms = typical_slope(slopes, MAX(model->slope_count, 1));
	model->fixed_ms = fmax(anchor.ms - model->work_ms * anchor.work, 0);
	if (model->samples[0].black_box)
		model->floor_ms = fastest_at(model, model->samples[0].t_cost);
	fit_range(model, slopes, MAX(model->slope_count, 1));
	judge_disturbance(model);
}

double model_predict_ms(const struct model *model, uint32_t t_cost)
{
	return fmax(model->fixed_ms + model->work_ms * scale_work(&model->scale, t_cost),
		    model->floor_ms);
}

uint32_t model_t_cost_within(const struct model *model, double ms)
{
	return scale_t_cost_within(&model->scale, (ms - model->fixed_ms) / model->work_ms);
}

void model_stretch(struct model *model, double factor)
{
	model->fixed_ms *= factor;
	model->work_ms *= factor;
	model->floor_ms *= factor;
}

const char *slowdown_source_name(enum slowdown_source source)
{
	static const char *const names[SLOWDOWN_SOURCES] = { NULL, "given", "measured",
							     "estimated" };

	return names[source];
}
