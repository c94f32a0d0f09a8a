// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "cli/commands.h"
#include "cli/review.h"
#include "kdf/libcryptsetup.h"

static int check_owner(const struct header *header, const struct keyslot *keyslot)
{
	const char *type = keyslot ? header_token_type(header, keyslot->tokens, "systemd-") : NULL;

	if (!type)
		return 0;
	return fail(-ENODEV,
		    "keyslot %d belongs to a %s token, which would not work during a retune;\n"
		    "such keyslots are managed with systemd-cryptenroll.",
		    keyslot->number, type);
}

/* With a plan under way, the keyslot being replaced may be gone, but its cost still counts. */
static struct keyslot replaced_keyslot(const struct write_job *job)
{
	const struct plan *plan = &job->writer.plan;
	const struct keyslot *written =
		header_keyslot_with_salt(write_header(job), &plan->new.salt);
	const struct plan_keyslot *old = &plan->old;
	struct keyslot keyslot = job->current;

	if (written)
		return *written;
	keyslot.number = old->number;
	keyslot.salt = old->salt;
	keyslot.kdf = old->kdf;
	keyslot.priority = old->priority;
	return keyslot;
}

/* The spare gets the cheaper of the two costs, so that it is never weaker than both. */
static void choose_spare_cost(struct write_job *job, const struct keyslot *replaced)
{
	struct plan *plan = &job->writer.plan;
	const struct keyslot_cost *old = &replaced->kdf, *new = &plan->new.kdf;
	double old_ms = writer_unlock_ms(&job->writer, &replaced->salt);
	bool old_is_cheaper = old_ms < job->result.predicted_ms;

	if (header_keyslot_with_salt(write_header(job), &plan->spare.salt))
		return;
	/* Without a time, PBKDF2 counts as the cheaper: its memory_kib is 0. */
	if (isnan(job->result.predicted_ms))
		old_is_cheaper = (double)old->cost.memory_kib * old->cost.t_cost <
					 (double)new->cost.memory_kib *new->cost.t_cost ||
				 (old->family == KDF_PBKDF2 && old->cost.t_cost < new->cost.t_cost);
	if (old_is_cheaper && libcryptsetup_check_cost(keyslot_type_name(old->family),
						       old->hash.text, &old->cost) == 0)
		plan->spare.kdf = *old;
	else
		plan->spare.kdf = *new;
}

static int retune(struct write_job *job)
{
	struct plan *plan = &job->writer.plan;
	bool under_way = plan->token >= 0;
	struct keyslot replaced;
	int r = 0;

	if (!under_way)
		*plan = plan_for_retune(write_header(job), &job->current);
	replaced = replaced_keyslot(job);
	/* What an abandoned run asked for is no default for this one. */
	plan->new.priority = plan->old.priority;
	plan->new.kdf.hash = replaced.kdf.hash;
	write_shape_plan(job);
	/* Refuses before the long work, unless the keyslot may turn out to be right already. */
	if (!keyslot_same_shape(&replaced.kdf, &plan->new.kdf))
		r = review_check(job, &replaced);
	if (r == 0)
		r = write_choose_cost(job);
	if (r < 0)
		return r;
	if (!under_way && write_is_satisfied_by(job, &replaced))
		return write_keep(job, &job->current);
	choose_spare_cost(job, &replaced);
	r = review_confirm(job, &replaced);
	return r < 0 ? r : write_carry_out(job, false);
}

int command_retune(const struct options *options)
{
	CLEANUP(write_close) struct write_job job;
	struct plan *plan = &job.writer.plan;
	int r = write_open(options, &job);

	if (r < 0)
		return r;
	/* An interrupted add-key has removed nothing, so its plan can go. */
	if (plan->token >= 0 && !plan->is_retune) {
		job.stale_token = plan->token;
		*plan = (struct plan){ .token = -1 };
	}
	if (options->key_slot != UNSET)
		r = check_owner(write_header(&job),
				header_keyslot(write_header(&job), (int)options->key_slot));
	if (r == 0)
		r = write_unlock(&job);
	if (r == 0)
		r = check_owner(write_header(&job), &job.current);
	if (r < 0)
		return r;
	return write_is_second_run(&job) ? write_carry_out(&job, true) : retune(&job);
}
