// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/message.h"
#include "cli/commands.h"
#include "cli/prompt.h"
#include "cli/review.h"

static int refuse_taken(const struct write_job *job, int number)
{
	return fail(-ENODEV, "keyslot %d of %s is in use; choose another --new-key-slot", number,
		    job->device.path);
}

static bool is_taken(const struct write_job *job, int number)
{
	return number >= 0 && write_header(job)->used_numbers & 1U << number;
}

static int switch_to_new_passphrase(struct write_job *job)
{
	job->writer.outdated_trials = job->writer.trial_count;
	return prompt_passphrase(&job->options->new_key, "Enter new passphrase: ", true,
				 &job->writer.passphrase);
}

/* Returns 1 if the header's plan is this command's, and its keyslot, if any, this passphrase's. */
static int is_resumable(struct write_job *job)
{
	const struct plan *plan = &job->writer.plan;
	const struct keyslot *written;
	int r = plan->token >= 0 ? writer_recognise(&job->writer) : 0;

	if (r < 0 || !write_is_second_run(job))
		return r;
	written = header_keyslot_with_salt(write_header(job), &plan->new.salt);
	if (written)
		return writer_opens(&job->writer, written);
	return job->options->new_key_slot == UNSET || !is_taken(job, plan->new.number);
}

static void start_plan(struct write_job *job)
{
	struct plan *plan = &job->writer.plan;
	uint64_t asked = job->options->new_key_slot;

	if (plan->token >= 0 && header_keyslot_with_salt(write_header(job), &plan->new.salt))
		notice("keyslot %d, which an interrupted add-key wrote, stays as it is. If it is "
		       "not wanted,\nuse 'cryptsetup luksKillSlot'.",
		       plan->new.number);
	job->stale_token = MAX(job->stale_token, plan->token);
	*plan = (struct plan){
		.token = -1,
		.new = { .number = asked == UNSET ? header_free_number(write_header(job), false)
						  : (int)asked,
			 .kdf.hash = { "sha256" },
			 .priority = PRIORITY_NORMAL },
	};
	write_shape_plan(job);
}

/* Whether an earlier run of this command could have written the keyslot. */
static bool may_be_twin(const struct write_job *job, const struct keyslot *keyslot)
{
	const struct plan_keyslot *new = &job->writer.plan.new;
	bool can_open = keyslot->priority != PRIORITY_IGNORE || job->options->priority != UNSET;

	return keyslot->bound && keyslot->number != job->current.number &&
	       keyslot_same_shape(&keyslot->kdf, &new->kdf) &&
	       (job->options->new_key_slot == UNSET ? can_open : keyslot->number == new->number);
}

/* Finds such a keyslot that the new passphrase opens. It leaves `out` NULL if there is none. */
static int find_twin(struct write_job *job, bool cost_known, const struct keyslot **out)
{
	const struct header *header = write_header(job);

	for (const struct keyslot *keyslot = header->keyslots;
	     keyslot < header->keyslots + header->keyslot_count; keyslot++) {
		int r = may_be_twin(job, keyslot) &&
					(!cost_known || write_is_satisfied_by(job, keyslot))
				? writer_opens(&job->writer, keyslot)
				: 0;

		if (r != 0) {
			*out = keyslot;
			return MIN(r, 0);
		}
	}
	return 0;
}

static int add_key(struct write_job *job)
{
	const struct plan_keyslot *new = &job->writer.plan.new;
	const struct keyslot *twin = NULL;
	int r;

	start_plan(job);
	/* Refuses before the long work, unless the key may turn out to be there already. */
	r = find_twin(job, false, &twin);
	if (r == 0 && !twin)
		r = is_taken(job, new->number) ? refuse_taken(job, new->number)
					       : review_check(job, NULL);
	twin = NULL;
	if (r == 0)
		r = write_choose_cost(job);
	if (r == 0)
		r = find_twin(job, true, &twin);
	if (r < 0)
		return r;
	if (twin)
		return write_keep(job, twin);
	r = is_taken(job, new->number) ? refuse_taken(job, new->number) : review_confirm(job, NULL);
	return r < 0 ? r : write_carry_out(job, false);
}

static int open_and_add_key(const struct options *options)
{
	CLEANUP(write_close) struct write_job job;
	int r = write_open(options, &job);

	if (r == 0)
		r = write_unlock(&job);
	if (r == 0)
		r = switch_to_new_passphrase(&job);
	if (r == 0)
		r = is_resumable(&job);
	if (r < 0)
		return r;
	return r > 0 ? write_carry_out(&job, true) : add_key(&job);
}

int command_add_key(const struct options *options)
{
	if (options->key_slot != UNSET && options->new_key_slot == UNSET)
		return fail(-EINVAL, "--key-slot names the existing keyslot here, while cryptsetup "
				     "would take it for\n"
				     "the new one. Use --new-key-slot for the new one, alone or "
				     "with --key-slot.");
	return open_and_add_key(options);
}
