// SPDX-License-Identifier: GPL-2.0-or-later
#include "lab/selftest.h"

#include "base/activity.h"
#include "config.h"
#include "lab/keyslot_check.h"
#include "lab/known_answers.h"
#include "lab/vector_file.h"

static void check_known_answers(struct checks *checks, const struct kdf *kdf)
{
	struct vector vector;
	const char *source;

	for (size_t i = 0; (source = known_answer_at(i, &vector)); i++)
		if (text_equal(vector.kdf.text, kdf->name) &&
		    vector.cost.threads <= kdf->max_threads)
			checks_count(checks, kdf, line_printf("known answer from %s", source).text,
				     vector_check(kdf, &vector, checks->room_kib), false);
}

static int compare_outputs(const struct checks *checks, const struct kdf *kdf,
			   const struct kdf *other)
{
	struct vector vector;
	int r = 0;

	for (size_t i = 0; r == 0 && known_answer_input_at(kdf, i, &vector); i++) {
		vector.cost.threads =
			MIN(vector.cost.threads, MIN(kdf->max_threads, other->max_threads));
		r = vector_derive(other, &vector, checks->room_kib);
		if (r == 0)
			r = vector_check(kdf, &vector, checks->room_kib);
	}
	return r;
}

/* Nothing is published about a black box, but it has to be a function of its password. */
static int check_black_box(const struct checks *checks, const struct kdf *kdf)
{
	struct vector vector, changed;
	int r;

	known_answer_input_at(kdf, 0, &vector);
	changed = vector;
	changed.data.password[0]++;
	r = vector_derive(kdf, &vector, checks->room_kib);
	if (r == 0)
		r = vector_check(kdf, &vector, checks->room_kib);
	if (r == 0)
		r = vector_derive(kdf, &changed, checks->room_kib);
	if (r == 0 &&
	    memcmp(vector.data.output, changed.data.output, vector.cost.output_length) == 0)
		return fail(-EDOM, "two passwords give the same output");
	return r;
}

static void check_kdf(struct checks *checks, const struct kdf *kdf)
{
	const char *in_keyslot = HAVE_LIBGCRYPT ? "agrees with libgcrypt, in a keyslot"
						: "opens its keyslot (nothing to compare with)";
	const struct kdf *other;

	if (kdf->family == KDF_PHS) {
		checks_count(checks, kdf, "repeats itself, and depends on the password",
			     check_black_box(checks, kdf), false);
		return;
	}
	if (kdf->library->hides_output) {
		checks_count(checks, kdf, in_keyslot, keyslot_check(kdf), false);
		return;
	}
	check_known_answers(checks, kdf);
	/* No RFC has answers for this one. */
	if (text_equal(kdf->name, "pbkdf2-sha512"))
		checks_count(checks, kdf, "agrees with libcryptsetup, in a keyslot",
			     keyslot_check(registry_find(kdf->name, "libcryptsetup")), false);
	for (size_t i = 0; (other = registry_kdf_at(i)); i++) {
		if (!text_equal(other->name, kdf->name) || other->library->hides_output ||
		    other->library == kdf->library)
			continue;
		checks_count(checks, kdf, line_printf("agrees with %s", other->library->name).text,
			     compare_outputs(checks, kdf, other), false);
		break;
	}
}

static int print_totals(const struct checks *checks)
{
	activity_end();
	printf("%zu passed, %zu failed\n", checks->passed, checks->failed);
	if (checks->failed)
		return fail(-ENOSYS, "%zu of %zu checks failed", checks->failed,
			    checks->passed + checks->failed);
	if (!checks->passed)
		return fail(-EINVAL, "there was nothing that this build can check");
	return 0;
}

int selftest_run(const struct selftest_spec *spec)
{
	struct machine machine;
	CLEANUP(registry_selection_free) struct kdf_selection selection = { 0 };
	struct checks checks = { &selection, .kdfs_named = spec->kdfs != NULL,
				 .verbose = spec->verbose };
	CLEANUP(plugins_free)
	struct plugins plugins = { .machine = &machine, .verbose = spec->verbose };
	int r = registry_select_all(spec->kdfs, spec->libraries, &selection);

	if (spec->check_path && spec->record_path)
		return fail(-EINVAL, "give one of --vectors and --write-vectors");
	machine_read("", &machine);
	checks.room_kib = kdf_room_within(machine.room.kib);
	/* A vector brings its own costs. */
	if (r == 0 && spec->check_path)
		r = plugins_inspect(&selection);
	else if (r == 0)
		r = plugins_explore(&plugins, &selection);
	if (r < 0)
		return r;
	if (spec->record_path)
		return vector_file_write(&checks, spec->record_path);
	if (spec->check_path)
		r = vector_file_check(&checks, spec->check_path);
	for (size_t i = 0; !spec->check_path && i < selection.count; i++)
		check_kdf(&checks, &selection.kdfs[i]);
	if (r < 0)
		return r;
	return print_totals(&checks);
}
