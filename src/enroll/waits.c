// SPDX-License-Identifier: GPL-2.0-or-later
#include "enroll/waits.h"

#include <math.h>

#include "base/activity.h"
#include "base/message.h"
#include "timing/estimate.h"

struct clock {
	struct job *job;
	const struct keyslot *own;      /* as the write leaves it */
	const struct keyslot *replaced; /* or NULL */
	uint32_t needed;                /* a bit for each keyslot that is worth measuring */
	uint32_t ahead;                 /* of those, the ones whose time is part of the wait */
};

/* The time that checking the passphrase took, if a boot would see the same. Otherwise NAN. */
static double seen_ms(const struct job *job, const struct keyslot *keyslot)
{
	bool as_at_boot = timings_are_of_this_machine(&job->timings) &&
			  !(job->result.disturbance & ~(unsigned int)DISTURBED_BY_SPREAD);

	return as_at_boot ? volume_unlock_ms(&job->volume, keyslot) : NAN;
}

static int time_keyslot(void *context, const struct keyslot *keyslot, struct estimate *out)
{
	struct clock *clock = context;
	uint32_t bit = 1U << keyslot->number;

	if (keyslot_is(keyslot, clock->own->number, &clock->own->salt))
		out->ms = clock->job->result.predicted_ms;
	if (isnan(out->ms))
		out->ms = seen_ms(clock->job, keyslot);
	if (isnan(out->ms) && clock->replaced &&
	    keyslot_same_cost(&keyslot->kdf, &clock->replaced->kdf))
		out->ms = seen_ms(clock->job, clock->replaced);
	if (isnan(out->ms) && clock->needed & bit &&
	    estimate_keyslot(&clock->job->timings, keyslot, out) < 0 && clock->ahead & bit) {
		notice("keyslot %d is tried first, and its time is not known: %s", keyslot->number,
		       failure_message());
		clock->ahead &= ~bit;
	}
	return 0;
}

void waits_estimate(struct job *job, struct rehearsal *rehearsal)
{
	const struct audited_keyslot *own_now = rehearsal->own_now, *own = rehearsal->own_after;
	uint32_t ahead_now = rehearsal_ahead_of(rehearsal, &rehearsal->now, own_now);
	struct clock clock = { job, &own->keyslot, rehearsal->proposal->replaced, 0,
			       rehearsal_ahead_of(rehearsal, &rehearsal->after, own) };
	const struct keyslot_timer timer = { time_keyslot, &clock };
	uint32_t shown = job->spec.consent.attended && rehearsal->changes ? UINT32_MAX : 0;

	/* A given cost has no predicted time, and needs one only to weigh a longer wait against. */
	clock.needed = shown | clock.ahead;
	if (own_now && clock.ahead & ~ahead_now)
		clock.needed |= 1U << own->keyslot.number;
	audit_time(&timer, &rehearsal->after);

	clock.needed = shown;
	if (own_now && rehearsal->changes)
		clock.needed |= ahead_now | 1U << own_now->keyslot.number;
	audit_time(&timer, &rehearsal->now);
	activity_end();
}
