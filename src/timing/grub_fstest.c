// SPDX-License-Identifier: GPL-2.0-or-later
#include "timing/grub_fstest.h"

#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "kdf/libcryptsetup.h"
#include "kdf/registry.h"
#include "measure/child.h"
#include "measure/run.h"
#include "system/grub.h"

#define PASSPHRASE "throwaway"
#define DEADLINE_MS 60000
/* The median of several short pairs is steadier than one long pair. */
#define ROUNDS 5
#define ROUNDS_MS_MAX 4000
#define PBKDF2_ITERATIONS 40000
#define ARGON2_KIB (32 * KIB_PER_MIB)

static _Noreturn void execute(const char *const arguments[], int input, int output, int header)
{
	/* It asks the terminal for the passphrase, if it has one. */
	setsid();
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (header >= 0)
		fcntl(header, F_SETFD, 0);
	if (dup2(input, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
	    dup2(output, STDERR_FILENO) >= 0)
		execv(arguments[0], (char *const *)arguments);
	_exit(EXIT_FAILURE);
}

static double timeval_ms(struct timeval time)
{
	return (double)time.tv_sec * 1e3 + (double)time.tv_usec / 1e3;
}

/* Returns the CPU time, or NAN. The program inherits `header`, unless that is -1. */
static double run_program(const char *const arguments[], int header, struct line *out_text)
{
	CLEANUP(close_fd) int input = memfd_create("input", MFD_CLOEXEC);
	CLEANUP(close_fd) int output = memfd_create("output", MFD_CLOEXEC);
	struct rusage usage;
	pid_t pid;

	*out_text = (struct line){ "" };
	if (output < 0 || pwrite(input, PASSPHRASE "\n", strlen(PASSPHRASE) + 1, 0) < 0)
		return NAN;
	pid = fork();
	if (pid == 0)
		execute(arguments, input, output, header);
	if (pid < 0 || wait4(pid, NULL, 0, &usage) < 0 ||
	    pread(output, out_text->text, sizeof(out_text->text) - 1, 0) < 0)
		return NAN;
	return timeval_ms(usage.ru_utime) + timeval_ms(usage.ru_stime);
}

static int ask_version(void *data)
{
	struct grub_fstest *fstest = data;
	const char *const arguments[] = { fstest->path.text, "--version", NULL };
	const char *version;
	struct line text;

	run_program(arguments, -1, &text);
	version = strstr(text.text, ") ");
	fstest->version = version ? grub_parse_version(version + 2) : 0;
	return 0;
}

static bool may_run(const char *path, const char *foreign_root)
{
	CLEANUP(free_pointer) char *real = *path == '/' ? realpath(path, NULL) : NULL;

	return real && access(real, X_OK) == 0 &&
	       !(*foreign_root && text_starts_with(real, line_printf("%s/", foreign_root).text));
}

struct grub_fstest grub_fstest_find(const char *foreign_root)
{
	static const char *const names[] = { "grub-fstest", "grub2-fstest" };
	struct grub_fstest fstest = { 0 };
	const struct child_task task = { ask_version, &fstest, sizeof(fstest), "grub-fstest", 0 };

	for (const char *rest = getenv("PATH") ?: "/usr/bin"; *rest; rest += *rest == ':') {
		int length = (int)strcspn(rest, ":");

		for (size_t i = 0; length && i < ARRAY_SIZE(names); i++) {
			fstest.path = line_printf("%.*s/%s", length, rest, names[i]);
			if (may_run(fstest.path.text, foreign_root) &&
			    child_run(&task, DEADLINE_MS) == 0 && fstest.version)
				return fstest;
		}
		rest += length;
	}
	return fstest;
}

/* One cost, as a header for GRUB and as a derivation of ours. */
struct sample_volume {
	struct kdf_cost cost;
	int fd;
};

static int format(const struct kdf *kdf, struct sample_volume *volume)
{
	struct kdf in_luks = *registry_find(kdf_luks_type(kdf), "libcryptsetup");
	CLEANUP(libcryptsetup_free) struct crypt_device *context = NULL;
	int r;

	in_luks.hash = kdf->hash;
	r = libcryptsetup_format_scratch(&in_luks, &volume->cost, &volume->fd, &context);
	if (r == 0 && crypt_keyslot_add_by_volume_key(context, 0, NULL, 0, PASSPHRASE,
						      strlen(PASSPHRASE)) < 0)
		return fail(-EDOM, "libcryptsetup cannot write a keyslot for it");
	return r;
}

/* Its output says whether the keyslot opened. Its exit status does not. */
static double fstest_ms(const struct grub_fstest *fstest, const struct sample_volume *volume)
{
	struct label path = label_printf("/proc/self/fd/%d", volume->fd);
	const char *const arguments[] = { fstest->path.text, "-C", path.text, "ls", NULL };
	struct line text;
	double ms = run_program(arguments, volume->fd, &text);

	return strstr(text.text, "(crypto0)") ? ms : NAN;
}

static double library_ms(const struct kdf *kdf, const struct sample_volume *volume)
{
	static struct kdf_data data = { .password_length = DEFAULT_PASSWORD_LENGTH,
					.salt_length = DEFAULT_SALT_LENGTH };
	double start_ms;

	if (run_prepare(kdf, &volume->cost, &data) < 0)
		return NAN;
	start_ms = clock_ms(CLOCK_PROCESS_CPUTIME_ID);
	return kdf->library->derive(kdf, &volume->cost, &data) < 0
		       ? NAN
		       : clock_ms(CLOCK_PROCESS_CPUTIME_ID) - start_ms;
}

struct comparison {
	const struct grub_fstest *fstest;
	const struct kdf *kdf;
	double ratio;
};

static int compare_doubles(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/* The cheap volume's time is the program's start and the stripes, which are taken off. */
static int compare(void *data)
{
	struct comparison *comparison = data;
	const struct kdf *kdf = comparison->kdf;
	struct sample_volume cheap = { { .t_cost = kdf->scale.min_t_cost,
					 .threads = 1,
					 .output_length = 64 },
				       -1 },
			     costly = cheap;
	double ratios[ROUNDS], start_ms = now_ms();
	size_t count = 0;

	kdf_set_memory(kdf, kdf->min_memory_kib, &cheap.cost);
	kdf_set_memory(kdf, ARGON2_KIB, &costly.cost);
	if (kdf->family == KDF_PBKDF2)
		costly.cost.t_cost = PBKDF2_ITERATIONS;
	if (format(kdf, &cheap) < 0 || format(kdf, &costly) < 0)
		return -EDOM;
	do {
		double grub_ms = fstest_ms(comparison->fstest, &costly) -
				 fstest_ms(comparison->fstest, &cheap);

		if (isnan(grub_ms))
			return fail(-EDOM, "it does not open a keyslot of %s", kdf->name);
		ratios[count++] = grub_ms / (library_ms(kdf, &costly) - library_ms(kdf, &cheap));
	} while (count < ROUNDS && now_ms() - start_ms < ROUNDS_MS_MAX);
	qsort(ratios, count, sizeof(*ratios), compare_doubles);
	comparison->ratio = ratios[count / 2];
	return isfinite(comparison->ratio) && comparison->ratio > 0
		       ? 0
		       : fail(-EDOM, "its times make no sense");
}

int grub_fstest_compare(const struct grub_fstest *fstest, const struct kdf *kdf, double *out_ratio)
{
	struct comparison comparison = { fstest, kdf, NAN };
	const struct child_task task = { compare, &comparison, sizeof(comparison), "grub-fstest",
					 0 };
	int r = child_run(&task, DEADLINE_MS);

	*out_ratio = comparison.ratio;
	return r;
}
