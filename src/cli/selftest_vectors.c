// SPDX-License-Identifier: GPL-2.0-or-later
/* Vector files: outputs recorded on one machine or build, to be checked on another. */
#include <strings.h>

#include "base/message.h"
#include "base/textfile.h"
#include "cli/progress.h"
#include "cli/selftest.h"
#include "selftest/known_answers.h"

/* A name in a file never loads code: "phs" stands for the library on the command line. */
static bool applies(const struct vector *vector, const struct kdf *kdf)
{
	bool named = !*vector->kdf.text ||
		     strcasecmp(vector->kdf.text, kdf->family == KDF_PHS ? "phs" : kdf->name) == 0;

	return named && !kdf->library->hides_output && vector->cost.threads <= kdf->max_threads;
}

static bool check_vector(struct selftest *selftest, const struct vector *vector, size_t line_number)
{
	struct label what = label_printf("line %zu", line_number);
	bool checked = false;

	for (const struct kdf *kdf = selftest->selection.kdfs;
	     kdf < selftest->selection.kdfs + selftest->selection.count; kdf++) {
		if (!applies(vector, kdf))
			continue;
		progress_step(line_printf("checking %s", what.text).text, 0);
		selftest_count(selftest, kdf, what.text,
			       vector_check(kdf, vector, selftest->room_kib), true);
		checked = true;
	}
	return checked;
}

/* Returns the number of vectors that were not checked. */
static int walk_lines(struct selftest *selftest, const char *path, const char *text, bool checking)
{
	CLEANUP(free_pointer) char *copy = strdup(text);
	/* Files from old Macs end their lines with CR alone. */
	const char *line_ends = strchr(text, '\n') ? "\n" : "\r";
	struct vector vector;
	size_t number = 0;
	int unchecked = 0;

	if (!copy)
		return fail_no_memory();
	for (char *rest = copy; rest;) {
		int r = vector_parse(strsep(&rest, line_ends), &vector);

		number++;
		if (r > 0 && !*vector.kdf.text && !selftest->options->kdf)
			r = fail(-EINVAL, "the vector names no KDF; say which with --kdf");
		if (r < 0)
			return fail(r, "cannot use %s: line %zu: %s", path, number,
				    failure_message());
		unchecked += r > 0 && !(checking && check_vector(selftest, &vector, number));
	}
	return unchecked;
}

int selftest_check_vectors(struct selftest *selftest, const char *path)
{
	CLEANUP(free_pointer) char *text = NULL;
	int r = textfile_read(path, VECTORS_MIB_MAX, &text);

	if (r < 0)
		return fail(r, "cannot use %s: %s", path, failure_message());
	/* The whole file is read before the first, possibly slow, derivation. */
	r = walk_lines(selftest, path, text, false);
	if (r == 0)
		return fail(-EINVAL, "cannot use %s: it holds no vectors", path);
	if (r > 0)
		r = walk_lines(selftest, path, text, true);
	if (r > 0)
		notice("%d vectors were not checked: they are for KDFs that this build or --kdf "
		       "leaves out.",
		       r);
	return MIN(r, 0);
}

static bool is_first_with_output(const struct kdf_selection *selection, const struct kdf *kdf)
{
	for (const struct kdf *earlier = selection->kdfs; earlier < kdf; earlier++)
		if (text_equal(earlier->name, kdf->name) && !earlier->library->hides_output)
			return false;
	return !kdf->library->hides_output;
}

static int print_vectors(struct selftest *selftest, FILE *out)
{
	const struct kdf_selection *selection = &selftest->selection;
	struct vector vector;
	size_t libraries = 0;

	vector_print_header(out);
	for (const struct kdf *kdf = selection->kdfs; kdf < selection->kdfs + selection->count;
	     kdf++) {
		if (kdf->family == KDF_PHS && ++libraries > 1)
			return fail(-EINVAL,
				    "a vector file holds one phs: library; write a file for each");
		for (size_t i = 0;
		     is_first_with_output(selection, kdf) && known_answer_input_at(kdf, i, &vector);
		     i++) {
			int r;

			vector.cost.threads = MIN(vector.cost.threads, kdf->max_threads);
			r = vector_derive(kdf, &vector, selftest->room_kib);
			if (r < 0)
				return r;
			vector_print(out, &vector);
			selftest->passed++;
		}
	}
	return selftest->passed ? 0
				: fail(-EINVAL, "libcryptsetup does not give out the keys that it "
						"derives, so there is nothing to record");
}

int selftest_write_vectors(struct selftest *selftest, const char *path)
{
	CLEANUP(free_pointer) char *text = NULL;
	size_t length = 0;
	FILE *out = open_memstream(&text, &length);
	bool written;
	int r;

	if (!out)
		return fail_no_memory();
	r = print_vectors(selftest, out);
	fclose(out);
	if (r < 0)
		return r;
	/* An existing file is some machine's record, and cannot be made again here. */
	out = fopen(path, "wxe");
	if (!out)
		return fail(-EINVAL, "cannot create %s: %s", path, strerror(errno));
	written = fwrite(text, 1, length, out) == length;
	if (fclose(out) != 0 || !written) {
		r = fail(-EINVAL, "cannot write %s: %s", path, strerror(errno));
		unlink(path);
		return r;
	}
	printf("%zu vectors written\n", selftest->passed);
	return 0;
}
