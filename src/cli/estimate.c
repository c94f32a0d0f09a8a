// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/estimate.h"

#include <math.h>

#define ARGON2_EFFORT_MS 1000
#define PBKDF2_EFFORT_MS 150
/* Beyond this size the time per KiB hardly changes, and a run takes too long. */
#define MEASURED_KIB_MAX KIB_PER_GIB
/* Sizes within this factor share a model. */
#define SHARING_FACTOR 1.3
/* After this much measuring, any model of the KDF serves, or a small new one. */
#define PATIENCE_MS 6000
#define HURRIED_KIB (64 * KIB_PER_MIB)

/* The model of one output block, on which PBKDF2's time depends linearly. */
static int pbkdf2_model(struct timings *timings, const char *hash, bool for_digest,
			struct model *out)
{
	const struct kdf_cost one_block = { .t_cost = 1000000, .threads = 1, .output_length = 16 };
	const struct kdf *kdf;
	int r = unlocker_kdf(timings->options, &timings->unlocker, KDF_PBKDF2, hash, &kdf);

	return r < 0 ? r
		     : timings_model(timings, kdf, &one_block,
				     for_digest ? PROFILE_DIGEST : PROFILE_KEYSLOT,
				     PBKDF2_EFFORT_MS, out);
}

int estimate_digest_ms(struct timings *timings, const struct keyslot *keyslot, double *out_ms)
{
	struct model model;
	int r;

	*out_ms = 0;
	if (keyslot->digest_iterations <= LEAST_DIGEST_ITERATIONS)
		return 0;
	r = pbkdf2_model(timings, keyslot->digest_hash.text, true, &model);
	if (r == 0)
		*out_ms = model.work_ms * (keyslot->digest_iterations - LEAST_DIGEST_ITERATIONS);
	return r;
}

static int estimate_pbkdf2(struct timings *timings, const struct keyslot_cost *kdf,
			   struct estimate *out)
{
	struct model model;
	int r = pbkdf2_model(timings, kdf->hash.text, false, &model);

	if (r < 0)
		return r;
	out->ms =
		model.fixed_ms + model.work_ms * kdf->cost.t_cost *
					 kdf_pbkdf2_blocks(kdf->hash.text, kdf->cost.output_length);
	out->profile = model.profile;
	return 0;
}

static double size_ratio(uint64_t a, uint64_t b)
{
	return (double)MAX(a, b) / (double)MAX(MIN(a, b), 1);
}

/* The shape to measure, or to take from what has been measured, in place of `wanted`. */
static struct kdf_cost stand_in(struct timings *timings, const struct kdf *kdf,
				struct kdf_cost wanted)
{
	bool hurried = timings->spent_ms > PATIENCE_MS;
	double best_ratio = hurried ? INFINITY : SHARING_FACTOR;
	uint64_t kib = MIN(wanted.memory_kib, MEASURED_KIB_MAX);
	struct kdf_cost shape = wanted;

	kib = MAX(MIN(kib, live_room(&timings->machine, kdf).kib / 10 * 9), 32);
	kdf_set_memory(kdf, hurried ? MIN(kib, HURRIED_KIB) : kib, &shape);
	for (size_t i = 0; i < timings->model_count; i++) {
		const struct model *model = &timings->models[i];
		double ratio = size_ratio(model->shape.memory_kib, kib);

		if (kdf_same(model->kdf, kdf) && model->shape.threads == wanted.threads &&
		    ratio < best_ratio) {
			shape = model->shape;
			best_ratio = ratio;
		}
	}
	return shape;
}

static int estimate_argon2(struct timings *timings, const struct keyslot_cost *slot,
			   struct estimate *out)
{
	struct kdf_cost shape = slot->cost;
	const struct kdf *kdf;
	struct model model;
	double factor;
	int r = unlocker_kdf(timings->options, &timings->unlocker, slot->family, NULL, &kdf);

	if (r < 0)
		return r;
	shape.output_length = 64;
	if (!timings->profiles.count) {
		/* Lanes beyond the CPUs take turns, which costs about the same as having fewer. */
		shape.threads = MAX(
			MIN(shape.threads, MIN(timings->machine.online_cpus, kdf->max_threads)), 1);
		shape = stand_in(timings, kdf, shape);
	}
	r = timings_model(timings, kdf, &shape, PROFILE_KEYSLOT, ARGON2_EFFORT_MS, &model);
	if (r < 0)
		return r;
	factor = (double)slot->cost.memory_kib / (double)MAX(model.shape.memory_kib, 1);
	out->ms = model_predict_ms(&model, slot->cost.t_cost) * factor;
	out->profile = model.profile;
	out->scaled = model.interpolated ||
		      size_ratio(slot->cost.memory_kib, model.shape.memory_kib) > SHARING_FACTOR;
	return 0;
}

int estimate_keyslot(struct timings *timings, const struct keyslot *keyslot, struct estimate *out)
{
	double digest_ms;
	int r = estimate_digest_ms(timings, keyslot, &digest_ms);

	*out = (struct estimate){ .ms = NAN };
	if (r == 0 && keyslot->kdf.family == KDF_PBKDF2)
		r = estimate_pbkdf2(timings, &keyslot->kdf, out);
	else if (r == 0)
		r = estimate_argon2(timings, &keyslot->kdf, out);
	out->ms += digest_ms;
	return r;
}
