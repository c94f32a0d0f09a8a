// SPDX-License-Identifier: GPL-2.0-or-later
#include "enroll/commit.h"
#include "enroll/cost.h"
#include "enroll/defaults.h"
#include "enroll/unlock.h"

static int propose(struct job *job, struct proposal *out)
{
	const struct new_key key = { job_key_test(job), job->spec.new_keyslot,
				     job->holding.number };
	const struct wanted wanted = cost_wanted(job);
	int r = propose_add_key(job_header(job), &job->stored, &key, &wanted, out);

	out->empty_passphrase = job->volume.passphrase.length == 0;
	return r;
}

int enroll_add_key(const struct enroll_spec *spec, const struct dialog *dialog,
		   const struct enroll_reporter *reporter)
{
	CLEANUP(job_close) struct job job;
	int r = job_open(spec, dialog, reporter, &job);

	if (r == 0)
		r = unlock(&job, PASSPHRASE_EXISTING);
	if (r < 0)
		return r;
	volume_forget_passphrase(&job.volume);
	r = dialog->passphrase(dialog->context, PASSPHRASE_NEW, &job.volume.passphrase);
	if (r == 0)
		r = policy_check_new_key(&job.boot, job.volume.passphrase.length);
	if (r < 0)
		return r;
	job.key_length = snapshot_default_key_length(&job.volume.snapshot);
	return defaults_follow_system(&job) ?: commit(&job, propose);
}
