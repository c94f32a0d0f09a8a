// SPDX-License-Identifier: GPL-2.0-or-later
#include "enroll/job.h"

#include <math.h>

#include "base/activity.h"
#include "report/notices.h"

static void announce(void *context, const char *step, const struct keyslot_cost *cost)
{
	const struct job *job = context;
	const struct kdf_cost *wanted = &job->result.cost;
	double expected_ms = job->volume.trial_count ? job->volume.trials[0].ms : 0;

	if (cost->cost.memory_kib == wanted->memory_kib && cost->cost.t_cost == wanted->t_cost)
		expected_ms = job->result.predicted_ms;
	activity_begin(step, fmax(expected_ms, 0));
}

static int open_volume(struct job *job)
{
	const struct enroll_spec *spec = &job->spec;
	struct volume *volume = &job->volume;
	int r = locate_operand(spec->system, spec->path, spec->header, &job->boot.location);

	if (r == 0)
		r = device_open(job_path(job), spec->dry_run ? DEVICE_REHEARSE : DEVICE_WRITE,
				&volume->device);
	/* An interrupted run may have left writes in the cache, and this run will rely on them. */
	if (r == 0 && !spec->dry_run)
		r = device_sync(&volume->device);
	if (r == 0)
		r = snapshot_take(&volume->device, &volume->snapshot);
	if (r < 0)
		return r;
	boot_describe(spec->system, job->boot.location, job_header(job), &job->boot);
	r = policy_check_volume(job_header(job), &job->boot);
	return r < 0 ? r : plan_read(job_header(job), &job->stored);
}

int job_make_request(struct job *job)
{
	int r;

	request_free(&job->request);
	timings_close(&job->timings);
	job->timings = (struct timings){ 0 };
	r = timings_open(&job->spec.timing, &job->timings);
	if (r == 0)
		r = request_select_kdfs(&job->spec.cost, &job->timings, &job->request);
	return r < 0 ? r : request_add_cells(&job->spec.cost, &job->timings, &job->request);
}

int job_check_result(struct job *job)
{
	int r = result_check(&job->result);
	struct line why = line_printf("%s", failure_message());
	struct report report = timings_report(&job->timings, &job->result, 1, 1);

	if (r == 0)
		return 0;
	notice_results(&report);
	job->reporter->report(job->reporter->context, &job->timings, &job->result);
	return fail(r, "%s", why.text);
}

int job_fit_memory(struct job *job)
{
	struct timing_source source = timings_source(&job->timings);
	const struct cell *cell = &job->request.cells[0];

	job->result = solve_fit_memory(cell, &source);
	job->calibrated = isnan(cell->target_ms) && !cell->verify;
	return job_check_result(job);
}

int job_open(const struct enroll_spec *spec, const struct dialog *dialog,
	     const struct enroll_reporter *reporter, struct job *job)
{
	int r;

	*job = (struct job){
		.spec = *spec,
		.named_kdfs = spec->cost.kdfs,
		.dialog = dialog,
		.reporter = reporter,
		.volume = { .device = DEVICE_CLOSED, .announce = announce, .context = job },
	};
	job->spec.timing.boot = &job->boot;
	secret_protect_process();
	r = job_make_request(job);
	if (r == 0)
		r = open_volume(job);
	return r < 0 || job_kdf_is_open(job) ? r : job_fit_memory(job);
}

void job_close(struct job *job)
{
	volume_close(&job->volume);
	request_free(&job->request);
	timings_close(&job->timings);
}

static int opens(void *context, const struct keyslot *keyslot)
{
	struct job *job = context;
	const struct memory_room *room = &job->timings.machine.room;

	if (keyslot->kdf.cost.memory_kib + UNLOCK_OVERHEAD_KIB > room->kib)
		return fail(-ENOMEM, "opening keyslot %d takes %s, but %s leaves %s",
			    keyslot->number, format_size(keyslot->kdf.cost.memory_kib).text,
			    room->limit.text, format_size(room->kib).text);
	return volume_opens(&job->volume, keyslot);
}

struct key_test job_key_test(struct job *job)
{
	return (struct key_test){ opens, job };
}
