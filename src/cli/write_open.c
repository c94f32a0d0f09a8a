// SPDX-License-Identifier: GPL-2.0-or-later
/* The first steps of a write: the device and the passphrase. */
#include <math.h>

#include "base/units.h"
#include "cli/commands.h"
#include "cli/explain.h"
#include "cli/progress.h"
#include "cli/prompt.h"
#include "cli/write_job.h"

static int check_volume(const struct header *header, const char *path)
{
	if (header->version == 1)
		return fail(-ENODEV,
			    "%s is LUKS1, whose keyslots kdfcal does not write.\n"
			    "Use 'cryptsetup convert --type luks2' first, from rescue media if it "
			    "is in use.",
			    path);
	if (strstr(header->requirement.text, "reencrypt"))
		return fail(-ENODEV,
			    "%s is being reencrypted; finish that with 'cryptsetup reencrypt "
			    "--resume-only'",
			    path);
	if (*header->requirement.text)
		return fail(-ENODEV,
			    "%s has the requirement flag %s; only the tool that set it should "
			    "change its keyslots",
			    path, header->requirement.text);
	if (header_token_type(header, UINT32_MAX, "systemd-homed"))
		return fail(-ENODEV,
			    "%s belongs to systemd-homed; change its costs through homectl", path);
	return 0;
}

static void announce(void *context, const char *step, const struct keyslot_cost *cost)
{
	const struct write_job *job = context;
	double expected_ms = writer_unlock_ms(&job->writer, &job->current.salt);

	if (keyslot_same_cost(cost, &job->writer.plan.new.kdf))
		expected_ms = job->result.predicted_ms;
	progress_step(step, fmax(expected_ms, 0));
}

static int open_volume(struct write_job *job)
{
	const struct options *options = job->options;
	const char *path = options->header ?: options->operands[0];
	struct plan *plan = &job->writer.plan;
	int r;

	if (access(options->operands[0], F_OK) < 0)
		return fail(-ENODEV, "cannot open %s: %s", options->operands[0], strerror(errno));
	r = device_open(path, options->dry_run ? DEVICE_REHEARSE : DEVICE_WRITE, &job->device);
	/* What an interrupted run left in the cache must be on the medium before it is relied on.
	 */
	if (r == 0 && !options->dry_run)
		r = device_sync(&job->device);
	if (r == 0)
		r = snapshot_take(&job->device, &job->writer.snapshot);
	if (r == 0)
		r = check_volume(write_header(job), path);
	if (r == 0)
		r = plan_read(write_header(job), plan);
	if (r == 0 && plan->token >= 0 && plan->is_retune &&
	    !plan_has_keyslots(plan, write_header(job))) {
		job->stale_token = plan->token;
		*plan = (struct plan){ .token = -1 };
	}
	return r;
}

int write_open(const struct options *options, struct write_job *job)
{
	struct timing_source source = timings_source(&job->timings);
	int r;

	*job = (struct write_job){ .options = options, .device = DEVICE_CLOSED, .stale_token = -1 };
	job->writer.announce = announce;
	job->writer.context = job;
	secret_protect_process();
	r = timings_open(options, &job->timings);
	if (r == 0)
		r = request_build(&job->timings, &job->request);
	if (r == 0)
		r = open_volume(job);
	if (r < 0)
		return r;
	job->result = solve_fit_memory(&job->request.cells[0], &source);
	return result_has_cost(&job->result)
		       ? 0
		       : explain_and_report(&job->timings, &job->result, 1, 1);
}

void write_close(struct write_job *job)
{
	writer_free(&job->writer);
	device_close(&job->device);
	request_free(&job->request);
	timings_close(&job->timings);
}

static bool has_pending_retune(const struct write_job *job)
{
	return job->writer.plan.token >= 0 && job->writer.plan.is_retune;
}

/* Returns 1 and sets `current` if the passphrase opens the keyslot. */
static int try_keyslot(struct write_job *job, const struct keyslot *keyslot)
{
	const struct memory_room *room = &job->timings.machine.room;
	int r;

	if (keyslot->kdf.cost.memory_kib + UNLOCK_OVERHEAD_KIB > room->kib)
		return fail(-ENOMEM, "opening keyslot %d takes %s, but %s leaves %s",
			    keyslot->number, format_size(keyslot->kdf.cost.memory_kib).text,
			    room->limit.text, format_size(room->kib).text);
	r = writer_opens(&job->writer, keyslot);
	if (r > 0)
		job->current = *keyslot;
	return r;
}

/* A keyslot too large for this machine is passed over, and is the failure if no other opens. */
static int try_keyslots(struct write_job *job, const struct keyslot *const *keyslots, size_t count)
{
	struct line too_large = { "" };

	for (size_t i = 0; i < count; i++) {
		int r = try_keyslot(job, keyslots[i]);

		if (r == -ENOMEM)
			too_large = line_printf("%s", failure_message());
		else if (r != 0)
			return r;
	}
	return *too_large.text ? fail(-ENOMEM, "%s", too_large.text) : 0;
}

static int refuse_unbound(int number)
{
	return fail(-ENODEV,
		    "keyslot %d is unbound: its key is not the volume's. Use another keyslot.",
		    number);
}

static int try_all_keyslots(struct write_job *job)
{
	const struct header *header = write_header(job);
	const struct keyslot *keyslots[KEYSLOTS_MAX];
	size_t count = header_order_tried(header, keyslots);
	int r = try_keyslots(job, keyslots, count);
	bool any_ignored = false;

	for (size_t i = 0; r == 0 && i < header->keyslot_count; i++) {
		const struct keyslot *keyslot = &header->keyslots[i];

		if (!keyslot->bound && try_keyslot(job, keyslot) > 0)
			return refuse_unbound(keyslot->number);
		any_ignored |= keyslot->bound && keyslot->priority == PRIORITY_IGNORE;
	}
	if (r == 0)
		return fail(-EPERM, "the passphrase opens no keyslot of %s%s", job->device.path,
			    any_ignored ? "; those with the priority 'ignore' need --key-slot"
					: "");
	return r;
}

static int refuse_pending(const struct write_job *job)
{
	const struct plan *plan = &job->writer.plan;
	const struct keyslot *ours[PLAN_KEYSLOTS_MAX];
	size_t count = plan_keyslots(plan, write_header(job), ours);
	struct line numbers = { "" };

	for (size_t i = 0; i < count; i++)
		line_append(&numbers, "%s%d", i ? ", " : "", ours[i]->number);
	return fail(-ENODEV,
		    "an interrupted retune of keyslot %d has to be finished first: run 'kdfcal "
		    "retune' on\n"
		    "%s with the passphrase that it was started with. Its keyslots (%s) may still "
		    "open\n"
		    "with that one. If that passphrase has been replaced since, remove them with\n"
		    "'cryptsetup luksKillSlot', and then the plan with 'cryptsetup token remove "
		    "--token-id %d'.",
		    plan->new.number, job->device.path, numbers.text, plan->token);
}

static int unlock_pending(struct write_job *job)
{
	const struct keyslot *ours[PLAN_KEYSLOTS_MAX];
	size_t count = plan_keyslots(&job->writer.plan, write_header(job), ours);
	int r = try_keyslots(job, ours, count);

	if (r == 0) {
		r = try_all_keyslots(job);
		return r < 0 ? r : refuse_pending(job);
	}
	return r < 0 ? r : writer_recognise(&job->writer);
}

/* Leaves `out` NULL if any keyslot will do. */
static int find_named_keyslot(const struct write_job *job, const struct keyslot **out)
{
	const struct plan *plan = &job->writer.plan;
	int number = job->options->key_slot == UNSET ? -1 : (int)job->options->key_slot;

	if (has_pending_retune(job)) {
		bool ours = number < 0 || number == plan->old.number ||
			    number == plan->spare.number || number == plan->new.number;

		return ours && job->options->command->bit == RETUNE ? 0 : refuse_pending(job);
	}
	if (number < 0)
		return 0;
	*out = header_keyslot(write_header(job), number);
	if (!*out)
		return fail(-ENODEV, "keyslot %d of %s is not in use", number, job->device.path);
	return (*out)->bound ? 0 : refuse_unbound(number);
}

int write_unlock(struct write_job *job)
{
	const struct keyslot *named = NULL;
	int r = find_named_keyslot(job, &named);

	if (r == 0)
		r = prompt_passphrase(
			&job->options->key,
			line_printf("Enter passphrase for %s: ", job->options->operands[0]).text,
			false, &job->writer.passphrase);
	if (r < 0)
		return r;
	if (has_pending_retune(job))
		return unlock_pending(job);
	r = named ? try_keyslot(job, named) : try_all_keyslots(job);
	return r == 0 ? -EPERM : MIN(r, 0);
}
