// SPDX-License-Identifier: GPL-2.0-or-later
#include "enroll/commit.h"
#include "enroll/cost.h"
#include "enroll/defaults.h"
#include "enroll/unlock.h"
#include "luks/credential.h"

static int propose(struct job *job, struct proposal *out)
{
	const struct new_key key = { job_key_test(job), job->spec.new_keyslot, job->authorising };
	const struct wanted wanted = cost_wanted(job);
	int r = propose_add_key(job_header(job), &job->stored, &key, &wanted, out);

	out->empty_passphrase = job->volume.passphrase.length == 0;
	return r;
}

static int open_token(struct job *job)
{
	CLEANUP(secret_free) struct secret pin = { 0 };
	int r = credential_open_token(&job->volume, job->spec.token, NULL, &job->authorising);

	if (r != CREDENTIAL_NEEDS_PIN)
		return r;
	return job->dialog->passphrase(job->dialog->context, PASSPHRASE_PIN, &pin)
		       ?: credential_open_token(&job->volume, job->spec.token, &pin,
						&job->authorising);
}

static int authorise(struct job *job)
{
	const struct enroll_spec *spec = &job->spec;
	int r;

	if (unlock_is_pending(job))
		return unlock_refuse_pending(job);
	if (spec->volume_key_path)
		return credential_read_volume_key(&job->volume, spec->volume_key_path);
	if (spec->token >= 0)
		return open_token(job);
	r = unlock(job, PASSPHRASE_EXISTING);
	job->authorising = job->holding.number;
	return r;
}

int enroll_add_key(const struct enroll_spec *spec, const struct dialog *dialog,
		   const struct enroll_reporter *reporter)
{
	CLEANUP(secret_free) struct secret new = { 0 };
	CLEANUP(job_close) struct job job;
	int r;

	job_init(spec, dialog, reporter, &job);
	r = job_open(&job) ?: authorise(&job);
	if (r == 0)
		r = dialog->passphrase(dialog->context, PASSPHRASE_NEW, &new);
	if (r == 0)
		r = policy_check_new_key(&job.boot, new.length);
	if (r < 0)
		return r;
	volume_switch_passphrase(&job.volume, &new, NULL);
	job.key_length = snapshot_default_key_length(&job.volume.snapshot);
	return defaults_follow_system(&job) ?: commit(&job, propose);
}
