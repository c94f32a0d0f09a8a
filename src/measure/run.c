// SPDX-License-Identifier: GPL-2.0-or-later
#include "measure/run.h"

#include <pthread.h>
#include <sys/random.h>

#include "base/base64.h"
#include "base/clock.h"
#include "base/heap.h"
#include "measure/meter.h"

#define SMALL_BLOCKS_BYTES (1 << 20)
/* A keyslot's other work grows with its key, and only blurs the slope. Argon2's own does not. */
#define WARM_KEY_BYTES 16
/* What a later run may need beside the memory that was kept, such as a thread's stack. */
#define LEAST_GROWTH_KIB (12 * KIB_PER_MIB)
#define RELEASE_DEADLINE_MS 60000

/* Of characters that every KDF accepts. */
static int fill_random(uint8_t *text, size_t length)
{
	static const char alphabet[] = BASE64_CRYPT;

	if (getrandom(text, length, 0) != (ssize_t)length)
		return fail(-ENOSYS, "cannot get random bytes: %s", strerror(errno));
	for (size_t i = 0; i < length; i++)
		text[i] = (uint8_t)alphabet[text[i] % 64];
	return 0;
}

int run_prepare(const struct kdf *kdf, const struct kdf_cost *cost, struct kdf_data *data)
{
	if (!kdf->library->prepare)
		return 0;
	return kdf->library->prepare(kdf, cost, data);
}

int run_derive(const struct kdf *kdf, const struct kdf_cost *cost, struct kdf_data *data)
{
	int r = run_prepare(kdf, cost, data);

	if (r < 0)
		return r;
	return kdf->library->derive(kdf, cost, data);
}

/*
 * A small block that came to lie in the KDF's freed memory would push the next run to new memory,
 * and double the peak. So small blocks get a free place of their own, behind a fence.
 */
static void make_room_for_small_blocks(void)
{
	static void *volatile room, *volatile fence;

	room = malloc(SMALL_BLOCKS_BYTES);
	fence = malloc(SMALL_BLOCKS_BYTES);
	if (fence)
		free(room);
}

static void *wait_for_ever(void *unused)
{
	for (;;)
		pause();
	return unused;
}

/* No library says that this is why it failed. The threads end with the process. */
static int blame_threads(int error, const struct run *run, uint32_t threads)
{
	pthread_t thread;

	for (uint32_t i = 0; threads > 1 && i < threads; i++)
		if (pthread_create(&thread, NULL, wait_for_ever, NULL) != 0)
			return fail_without(
				"--threads", -ENOSYS,
				"%s could not start its %u threads. Raise the limit on "
				"processes (ulimit -u, or the cgroup's), or use fewer --threads",
				run->kdf->name, threads);
	return error;
}

int run_in_this_process(const struct run *run, struct kdf_data *data, struct sample *out_sample)
{
	uint32_t threads = run->kdf->serial ? 1 : run->cost.threads;
	const struct placement placement = cores_place(&run->machine->cores, threads, run->pinned);
	struct meter meter;
	int r = fill_random(data->password, run->password_length);

	if (r == 0)
		r = fill_random(data->salt, run->salt_length);
	data->password_length = run->password_length;
	data->salt_length = run->salt_length;
	*out_sample = (struct sample){ .t_cost = run->cost.t_cost,
				       .black_box = run->kdf->family == KDF_PHS };
	if (r == 0 && run->pinned &&
	    sched_setaffinity(0, sizeof(placement.cpus), &placement.cpus) < 0)
		r = fail(-ENOSYS, "cannot keep a run on cores of one kind: %s", strerror(errno));
	if (r == 0 && run->warm_up)
		r = run_derive(run->kdf, run->warm_up, data);
	if (run->warm_up)
		heap_give_freed_memory_back();
	if (run->exact_peak)
		heap_keep_freed_memory();
	if (r == 0)
		r = run_prepare(run->kdf, &run->cost, data);
	if (r < 0)
		return r;
	meter_start(&meter, run->machine, run->count_cycles);
	r = run->kdf->library->derive(run->kdf, &run->cost, data);
	meter_stop(&meter, threads, &placement, out_sample);
	if (r == -EDOM && !out_sample->black_box)
		return blame_threads(r, run, threads);
	return r;
}

static int time_in_child(void *argument)
{
	struct timed_run *timed = argument;
	struct kdf_data data = { 0 };

	return run_in_this_process(&timed->run, &data, &timed->sample);
}

int run_once(const struct run *run, double deadline_ms, struct sample *out_sample)
{
	struct timed_run timed = { .run = *run };
	const struct child_task task = { time_in_child, &timed, sizeof(timed), run->kdf->name,
					 run->memory_limit_kib };
	int r = child_run(&task, deadline_ms);

	*out_sample = timed.sample;
	return r;
}

/* A run without a KDF asks for the memory to be given back. */
static int time_in_keeper(void *argument)
{
	static struct kdf_data data;
	static bool has_run;
	struct timed_run *timed = argument;
	double start_ms = clock_ms(CLOCK_THREAD_CPUTIME_ID);
	int r;

	if (!timed->run.kdf) {
		heap_give_freed_memory_back();
		timed->sample.cpu_ms = clock_ms(CLOCK_THREAD_CPUTIME_ID) - start_ms;
		return 0;
	}
	if (has_run) {
		timed->run.cost.output_length = MIN(timed->run.cost.output_length, WARM_KEY_BYTES);
	} else {
		heap_keep_freed_memory();
		make_room_for_small_blocks();
	}
	r = run_in_this_process(&timed->run, &data, &timed->sample);
	timed->sample.warm =
		has_run && timed->sample.peak_memory_kib < timed->run.cost.memory_kib / 8;
	/* A run that passes the kept memory over has to fail, or it would double that. */
	if (!has_run)
		child_limit_growth(MAX(timed->run.cost.memory_kib / 2, LEAST_GROWTH_KIB));
	has_run = true;
	return r;
}

int run_kept(struct keeper *keeper, const struct run *run, double deadline_ms,
	     struct sample *out_sample)
{
	const struct child_task task = { time_in_keeper, &keeper->timed, sizeof(keeper->timed),
					 run->kdf->name, 0 };
	int r = 0;

	keeper->timed = (struct timed_run){ .run = *run };
	if (keeper->is_alive)
		child_resume(&keeper->child);
	else
		r = child_start_staying(&task, &keeper->child);
	if (r == 0)
		r = child_finish(&keeper->child, deadline_ms);
	keeper->is_alive = r == 0;
	*out_sample = keeper->timed.sample;
	return r;
}

double run_release(struct keeper *keeper)
{
	if (!keeper->is_alive)
		return 0;
	keeper->timed = (struct timed_run){ 0 };
	child_resume(&keeper->child);
	if (child_finish(&keeper->child, RELEASE_DEADLINE_MS) == 0)
		child_abandon(&keeper->child);
	keeper->is_alive = false;
	return keeper->timed.sample.cpu_ms;
}
