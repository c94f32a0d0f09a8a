// SPDX-License-Identifier: GPL-2.0-or-later
#include "enroll/policy_cost.h"

#include "audit/judge.h"
#include "base/activity.h"
#include "base/message.h"
#include "enroll/by_policy.h"
#include "report/notices.h"
#include "timing/estimate.h"

static int audit(struct job *job, int number, struct policy_verdict *out, double *out_ms)
{
	CLEANUP(audited_device_free) struct audited_device device = { .path = job_path(job) };
	const struct keyslot_timer timer = estimate_timer(&job->timings);
	struct audit_policy policy = *job->spec.policy;
	const struct audited_keyslot *own;
	int r = 0;

	policy.unlocker = timings_unlocker(&job->timings);
	audit_survey(job_header(job), &policy.unlocker, &device);
	own = audit_keyslot(&device, number);
	if (site_has_times(&policy.site) && audit_time(&timer, &device) < 0)
		r = fail(-EINVAL, "%s", device.error.text);
	activity_end();
	if (r == 0)
		r = judge_device(&policy, &device);
	*out = policy_verdict_of(&device, number);
	*out_ms = own->own.ms;
	return r;
}

static int keep(struct job *job, const struct keyslot_cost *cost, double ms)
{
	struct cell cell = { .cost = cost->cost,
			     .asked_memory_kib = cost->cost.memory_kib,
			     .target_ms = NAN,
			     .tolerance = job->spec.cost.tolerance };
	int r = timings_unlock_kdf(&job->timings, cost->family,
				   cost->family == KDF_PBKDF2 ? cost->hash.text : NULL, &cell.kdf);

	if (r < 0)
		return r;
	job->result = result_for_cell(&cell);
	job->result.predicted_ms = ms;
	return 0;
}

int policy_cost_choose(struct job *job)
{
	const struct keyslot *old = holding_reference(&job->holding);
	struct inquiry inquiry = { .timings = &job->timings, .old = old, .spec = job->spec.cost };
	struct policy_verdict verdict;
	struct line remark = { "" };
	double old_ms;
	int r;

	if (job->timings.source.is_this_one)
		notice_machine(&job->timings.machine);
	r = audit(job, old->number, &verdict, &old_ms)
		    ?: by_policy_decide(job->spec.policy, &verdict, &inquiry, &job->result,
					&remark);
	job->calibrated = true;
	/* An interrupted write has to be finished, even where the policy cannot be met. */
	if (r == -ERANGE && job->holding.resumed)
		remark = line_printf("The write is finished, but %s", failure_message());
	else if (r != 0)
		return MIN(r, 0);
	if (*remark.text)
		notice("keyslot %d stays outside the policy. %s", old->number, remark.text);
	return keep(job, &old->kdf, old_ms);
}
