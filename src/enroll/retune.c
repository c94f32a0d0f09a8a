// SPDX-License-Identifier: GPL-2.0-or-later
#include "enroll/commit.h"
#include "enroll/cost.h"
#include "enroll/defaults.h"
#include "enroll/unlock.h"
#include "kdf/libcryptsetup.h"

static int propose(struct job *job, struct proposal *out)
{
	const struct keyslot *old = holding_reference(&job->holding);
	const struct wanted wanted = cost_wanted(job);
	const struct spare_facts facts = {
		.old_ms = volume_unlock_ms(&job->volume, old),
		.old_works = old->kdf.cost.memory_kib <= timings_unlocker(&job->timings).room.kib &&
			     libcryptsetup_check_cost(keyslot_type_name(old->kdf.family),
						      old->kdf.hash.text, &old->kdf.cost) == 0,
	};

	*out = propose_retune(&job->holding, &wanted, &facts, job->stored.token);
	return 0;
}

int enroll_retune(const struct enroll_spec *spec, const struct dialog *dialog,
		  const struct enroll_reporter *reporter)
{
	CLEANUP(job_close) struct job job;
	int r = job_open(spec, dialog, reporter, &job);
	const struct header *header = job_header(&job);

	if (r == 0)
		r = policy_check_owner(header, header_keyslot(header, spec->keyslot));
	if (r == 0)
		r = unlock(&job, PASSPHRASE_ONLY);
	if (r == 0)
		r = policy_check_owner(header, job.holding.numbered);
	if (r == 0)
		r = policy_check_owner(header, job.holding.spare);
	if (r < 0)
		return r;
	job.key_length = holding_reference(&job.holding)->kdf.cost.output_length;
	job.retunes = true;
	return defaults_follow_system(&job) ?: commit(&job, propose);
}
