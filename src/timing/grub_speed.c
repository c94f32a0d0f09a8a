// SPDX-License-Identifier: GPL-2.0-or-later
#include "timing/grub_speed.h"

#include "base/activity.h"
#include "base/message.h"
#include "measure/machine.h"

#define OLDEST_VERSION 206
#define FSTEST_EXPECTED_MS 1500

/* How far the boot code may lie from each kind of figure. */
#define MEASURED_RANGE 1.35
#define ESTIMATED_RANGE 1.6
#define GUESSED_RANGE 3

enum generation {
	BEFORE_2_14,
	PLAIN_2_14,
	WITH_CPU_FEATURES,
};

/* From tests/bench/grub_time.py, on x86-64. docs/benchmarks.md has the method. */
static const struct speed {
	enum generation generation;
	const char *kdf;
	double over_fstest; /* or 0 if that runs other code than the boot does */
	double over_libgcrypt;
	double without_sha; /* the same, if the CPU has no SHA instructions for libgcrypt to use */
} speeds[] = {
	{ BEFORE_2_14, "pbkdf2-sha256", 1.45, 12.5, 4.8 },
	{ BEFORE_2_14, "pbkdf2-sha512", 1.4, 6.5, 6.5 },
	{ BEFORE_2_14, "pbkdf2-sha1", 1.3, 7.2, 4.6 },
	{ PLAIN_2_14, "pbkdf2-sha256", 1.3, 4.3, 1.7 },
	{ PLAIN_2_14, "pbkdf2-sha512", 1.4, 2, 2 },
	{ PLAIN_2_14, "pbkdf2-sha1", 1.3, 2.9, 1.9 },
	{ PLAIN_2_14, "argon2id", 1.25, 1.55, 1.55 },
	{ WITH_CPU_FEATURES, "pbkdf2-sha256", 0, 1.4, 1.4 },
	{ WITH_CPU_FEATURES, "pbkdf2-sha512", 0, 1.5, 1.5 },
};

static const struct speed *find_speed(enum generation generation, const char *kdf)
{
	for (size_t i = 0; i < ARRAY_SIZE(speeds); i++)
		if (speeds[i].generation == generation && text_equal(speeds[i].kdf, kdf))
			return &speeds[i];
	return NULL;
}

/* A hash that was not timed gets the row of SHA-512, which needs no special instructions. */
static const struct speed *speed_of(unsigned int version, bool uses_cpu_features,
				    const struct kdf *kdf)
{
	enum generation plain = version >= GRUB_WITH_ARGON2 ? PLAIN_2_14 : BEFORE_2_14;

	if (kdf->family != KDF_PBKDF2)
		return find_speed(PLAIN_2_14, "argon2id");
	if (uses_cpu_features && find_speed(WITH_CPU_FEATURES, kdf->name))
		return find_speed(WITH_CPU_FEATURES, kdf->name);
	if (find_speed(plain, kdf->name))
		return find_speed(plain, kdf->name);
	return find_speed(plain, "pbkdf2-sha512");
}

static double ratio_to_fstest(struct grub_speed *speed, const struct kdf *kdf)
{
	struct measured_ratio *measured = speed->measured;

	for (; measured < speed->measured + speed->measured_count; measured++)
		if (text_equal(measured->name.text, kdf->name))
			return measured->ratio;
	if (speed->measured_count == ARRAY_SIZE(speed->measured))
		return NAN;
	speed->measured_count++;
	measured->name = label_printf("%s", kdf->name);
	activity_begin(label_printf("timing %s in GRUB", kdf->name).text, FSTEST_EXPECTED_MS);
	if (grub_fstest_compare(&speed->fstest, kdf, &measured->ratio) < 0) {
		notice("cannot time %s: %s", speed->fstest.path.text,
		       text_sentence(failure_message()).text);
		measured->ratio = NAN;
	}
	return measured->ratio;
}

static struct slowdown estimate(const struct grub_speed *speed, const struct speed *row,
				const struct kdf *kdf, unsigned int version)
{
	bool is_like_benchmark = speed->is_this_machine && machine_is_x86_64() &&
				 text_equal(kdf->library->name, "libgcrypt") &&
				 (kdf->family != KDF_PBKDF2 || text_equal(row->kdf, kdf->name));
	double factor = row->over_libgcrypt;
	double range = is_like_benchmark ? ESTIMATED_RANGE : GUESSED_RANGE;

	if (speed->is_this_machine && !machine_has_sha_instructions())
		factor = row->without_sha;
	return (struct slowdown){ SLOWDOWN_ESTIMATED, factor, 1 / range, range, version };
}

struct slowdown grub_speed_slowdown(struct grub_speed *speed, const struct grub_build *build,
				    const struct kdf *kdf)
{
	unsigned int least = kdf->family == KDF_PBKDF2 ? OLDEST_VERSION : GRUB_WITH_ARGON2, version;
	const struct speed *row;
	double ratio = NAN;

	if (speed->is_this_machine && !speed->has_looked)
		speed->fstest = grub_fstest_find(speed->foreign_root);
	speed->has_looked = true;
	version = build->version ?: MAX(speed->fstest.version, least);
	if (kdf->family != KDF_PBKDF2)
		version = MAX(version, least);
	row = speed_of(version, build->uses_cpu_features, kdf);
	if (row->over_fstest && speed->fstest.version &&
	    speed_of(speed->fstest.version, false, kdf) == row &&
	    speed->fstest.version >= MIN(least, version))
		ratio = ratio_to_fstest(speed, kdf);
	if (isnan(ratio))
		return estimate(speed, row, kdf, version);
	return (struct slowdown){ SLOWDOWN_MEASURED, ratio * row->over_fstest, 1 / MEASURED_RANGE,
				  MEASURED_RANGE, version };
}
