// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/selftest.h"

#include "cli/commands.h"
#include "cli/progress.h"
#include "selftest/keyslot_check.h"
#include "selftest/known_answers.h"

void selftest_count(struct selftest *selftest, const struct kdf *kdf, const char *what, int r,
		    bool routine)
{
	++*(r < 0 ? &selftest->failed : &selftest->passed);
	if (r == 0 && routine && !selftest->options->verbose)
		return;
	progress_pause();
	puts(text_printable(line_printf("%-6s %-14s %-14s %s%s%s", r < 0 ? "FAILED" : "ok",
					kdf->name, kdf->library->name, what, r < 0 ? ": " : "",
					r < 0 ? failure_message() : "")
				    .text)
		     .text);
}

static void check_known_answers(struct selftest *selftest, const struct kdf *kdf)
{
	struct vector vector;
	const char *source;

	for (size_t i = 0; (source = known_answer_at(i, &vector)); i++)
		if (text_equal(vector.kdf.text, kdf->name) &&
		    vector.cost.threads <= kdf->max_threads)
			selftest_count(selftest, kdf,
				       line_printf("known answer from %s", source).text,
				       vector_check(kdf, &vector, selftest->room_kib), false);
}

static int compare_outputs(const struct selftest *selftest, const struct kdf *kdf,
			   const struct kdf *other)
{
	struct vector vector;
	int r = 0;

	for (size_t i = 0; r == 0 && known_answer_input_at(kdf, i, &vector); i++) {
		vector.cost.threads =
			MIN(vector.cost.threads, MIN(kdf->max_threads, other->max_threads));
		r = vector_derive(other, &vector, selftest->room_kib);
		if (r == 0)
			r = vector_check(kdf, &vector, selftest->room_kib);
	}
	return r;
}

/* Nothing is published about a black box, but it has to be a function of its password. */
static int check_black_box(const struct selftest *selftest, const struct kdf *kdf)
{
	struct vector vector, changed;
	int r;

	known_answer_input_at(kdf, 0, &vector);
	changed = vector;
	changed.data.password[0]++;
	r = vector_derive(kdf, &vector, selftest->room_kib);
	if (r == 0)
		r = vector_check(kdf, &vector, selftest->room_kib);
	if (r == 0)
		r = vector_derive(kdf, &changed, selftest->room_kib);
	if (r == 0 &&
	    memcmp(vector.data.output, changed.data.output, vector.cost.output_length) == 0)
		return fail(-EDOM, "two passwords give the same output");
	return r;
}

static void check_kdf(struct selftest *selftest, const struct kdf *kdf)
{
	const struct kdf *other;

	if (kdf->family == KDF_PHS) {
		selftest_count(selftest, kdf, "repeats itself, and depends on the password",
			       check_black_box(selftest, kdf), false);
		return;
	}
	if (kdf->library->hides_output) {
		selftest_count(selftest, kdf, keyslot_check_description(), keyslot_check(kdf),
			       false);
		return;
	}
	check_known_answers(selftest, kdf);
	/* No RFC has answers for this one. */
	if (text_equal(kdf->name, "pbkdf2-sha512"))
		selftest_count(selftest, kdf, "agrees with libcryptsetup, in a keyslot",
			       keyslot_check(registry_find(kdf->name, "libcryptsetup")), false);
	for (size_t i = 0; (other = registry_kdf_at(i)); i++) {
		if (!text_equal(other->name, kdf->name) || other->library->hides_output ||
		    other->library == kdf->library)
			continue;
		selftest_count(selftest, kdf,
			       line_printf("agrees with %s", other->library->name).text,
			       compare_outputs(selftest, kdf, other), false);
		break;
	}
}

static int run_checks(struct selftest *selftest)
{
	const struct options *options = selftest->options;
	int r = 0;

	if (options->vectors)
		r = selftest_check_vectors(selftest, options->vectors);
	for (size_t i = 0; !options->vectors && i < selftest->selection.count; i++)
		check_kdf(selftest, &selftest->selection.kdfs[i]);
	if (r < 0)
		return r;
	progress_pause();
	printf("%zu passed, %zu failed\n", selftest->passed, selftest->failed);
	if (selftest->failed)
		return fail(-EINVAL, "%zu of %zu checks failed", selftest->failed,
			    selftest->passed + selftest->failed);
	return selftest->passed ? 0 : fail(-EINVAL, "there was nothing that this build can check");
}

static void selftest_free(struct selftest *selftest)
{
	registry_selection_free(&selftest->selection);
}

int command_selftest(const struct options *options)
{
	CLEANUP(selftest_free) struct selftest selftest = { .options = options };
	CLEANUP(plugins_free) struct plugins plugins = { 0 };
	int r = registry_select_all(options->kdf, options->impl, &selftest.selection);

	if (options->vectors && options->write_vectors)
		return fail(-EINVAL, "give one of --vectors and --write-vectors");
	machine_read("", &selftest.machine);
	selftest.room_kib = kdf_room_within(selftest.machine.room.kib);
	/* A vector brings its own costs. */
	if (r == 0 && options->vectors)
		r = plugins_inspect(&selftest.selection);
	else if (r == 0)
		r = plugins_explore(options, &selftest.machine, &selftest.selection, &plugins);
	if (r < 0)
		return r;
	return options->write_vectors ? selftest_write_vectors(&selftest, options->write_vectors)
				      : run_checks(&selftest);
}
