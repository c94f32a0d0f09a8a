// SPDX-License-Identifier: GPL-2.0-or-later
/* Whether the keyslots meet the goal, and how much time a policy leaves each. */
#include "audit/judge.h"
#include "base/units.h"

/* Without a min-time, this much of the target passes, so that no drift causes a rewrite. */
#define TARGET_SHARE 0.6

/* A keyslot whose KDF its opener lacks has a finding of its own, and no cost can mend that. */
static bool is_ruled(const struct judge *judge, const struct audited_keyslot *audited)
{
	return audited->passphrase && audited->supported && judge_owns(judge, audited);
}

static bool has_cost_finding(const struct judge *judge, const struct audited_keyslot *audited)
{
	return audit_findings_about(judge->device, audited->keyslot.number) & COST_FINDINGS;
}

static bool is_in_queue(const struct audited_keyslot *audited)
{
	return audited->tried && !audited->skipped;
}

/* An interrupted write has two keyslots for one key, and leaves only one. */
static bool are_twins(const struct judge *judge, const struct keyslot *a, const struct keyslot *b)
{
	return judge->unfinished >> a->number & judge->unfinished >> b->number & 1;
}

/* What max-wait leaves this keyslot, if it shares equally with the others that `shares` picks. */
static double share_ms(const struct judge *judge, const struct audited_keyslot *own,
		       __typeof__(is_ruled) *shares)
{
	const struct audited_device *stage = judge->stage;
	double left_ms = (double)judge->goal->policy.max_wait_ms, count = 1;

	if (!left_ms)
		return INFINITY;
	for (const struct audited_keyslot *other = stage->keyslots;
	     is_in_queue(own) && other < stage->keyslots + stage->keyslot_count; other++) {
		if (other == own || !is_in_queue(other) ||
		    are_twins(judge, &own->keyslot, &other->keyslot))
			continue;
		if (shares && shares(judge, other))
			count++;
		else
			left_ms -= fmax(other->own.ms, 0);
	}
	return fmax(left_ms / count, 0);
}

/* The target counts only as far as max-wait leaves room for it. */
static double least_ms_within(const struct goal *goal, double room_ms)
{
	if (goal->policy.min_time_ms)
		return (double)goal->policy.min_time_ms * (1 - goal->cost.tolerance);
	return TARGET_SHARE * fmin((double)goal->policy.target_ms, TARGET_SHARE * room_ms);
}

uint32_t judge_cost(const struct policy *policy, const struct keyslot_cost *cost)
{
	uint32_t findings = 0;

	if (cost->family < policy_least_kdf(policy))
		findings |= 1U << FINDING_WEAK_KDF;
	if (keyslot_missed_minimum(cost))
		findings |= 1U << FINDING_BELOW_MINIMUM;
	if (cost->cost.memory_kib < policy->min_memory_kib)
		findings |= 1U << FINDING_POLICY_MEMORY;
	return findings;
}

static void judge_strength(struct judge *judge, const struct keyslot *keyslot)
{
	const char *minimum = keyslot_missed_minimum(&keyslot->kdf);
	const struct remedy retune = { REMEDY_RETUNE, keyslot->number };
	int number = keyslot->number;
	struct line message;

	if (minimum)
		judge_report(judge, FINDING_BELOW_MINIMUM, number, retune,
			     "Keyslot %d (%s) is below the published minimum (OWASP: %s).", number,
			     keyslot_describe(&keyslot->kdf).text, minimum);
	if (!(judge_cost(&judge->goal->policy, &keyslot->kdf) & 1U << FINDING_WEAK_KDF))
		return;
	if (keyslot->kdf.family == KDF_ARGON2I)
		message = line_printf("Keyslot %d uses argon2i, which an attacker can compute in "
				      "less memory than argon2id.",
				      number);
	else if (opener_needs_pbkdf2(judge->opener))
		return;
	else
		message = line_printf("Keyslot %d uses PBKDF2, which a GPU attacks cheaply%s.",
				      number,
				      boot_knows_grub(judge->opener->boot)
					      ? ""
					      : "; keep it only if GRUB has to open it");
	judge_report(judge, FINDING_WEAK_KDF, number, retune, "%s", message.text);
}

static struct label describe_memory(const struct keyslot *keyslot)
{
	if (keyslot->kdf.family == KDF_PBKDF2)
		return label_printf("PBKDF2, which has no memory cost");
	return format_size(keyslot->kdf.cost.memory_kib);
}

/* An attacker needs no opener, so the least memory holds even for a keyslot that GRUB lacks. */
static void judge_memory(struct judge *judge, const struct audited_keyslot *audited)
{
	const struct policy *policy = &judge->goal->policy;
	const struct keyslot *keyslot = &audited->keyslot;
	uint64_t kib = keyslot->kdf.cost.memory_kib, limit_kib = policy->min_memory_kib;
	struct remedy remedy = { REMEDY_RETUNE, keyslot->number };

	if (audited->supported && policy->max_memory_kib && kib > policy->max_memory_kib) {
		limit_kib = policy->max_memory_kib;
		remedy.kind = REMEDY_LOWER;
	} else if (kib >= limit_kib || (!kib && opener_needs_pbkdf2(judge->opener))) {
		return;
	}
	judge_report(judge, FINDING_POLICY_MEMORY, keyslot->number, remedy,
		     "Keyslot %d uses %s, and the policy asks for at %s %s.", keyslot->number,
		     describe_memory(keyslot).text, kib > limit_kib ? "most" : "least",
		     format_size(limit_kib).text);
}

static void judge_time(struct judge *judge, const struct audited_keyslot *audited)
{
	const struct policy *policy = &judge->goal->policy;
	int number = audited->keyslot.number;
	double room_ms = fmin(share_ms(judge, audited, is_ruled), share_ms(judge, audited, NULL));
	struct line asked = line_printf("about %s", format_time((double)policy->target_ms).text);

	if (policy->min_time_ms)
		asked = line_printf("at least %s", format_time((double)policy->min_time_ms).text);
	if (audited->own.ms < least_ms_within(judge->goal, room_ms))
		judge_report(judge, FINDING_POLICY_TIME, number,
			     (struct remedy){ REMEDY_RETUNE, number },
			     "Keyslot %d takes %s, and the policy asks for %s.", number,
			     format_time(audited->own.ms).text, asked.text);
}

static double longest_wait_ms(const struct judge *judge, const struct audited_keyslot *own)
{
	const struct audited_device *stage = judge->stage;
	double ms = own->own.ms, sum_ms = 0;

	for (const struct audited_keyslot *other = stage->keyslots;
	     is_in_queue(own) && other < stage->keyslots + stage->keyslot_count; other++) {
		if (!is_in_queue(other) ||
		    (other != own && are_twins(judge, &own->keyslot, &other->keyslot)))
			continue;
		sum_ms += other->own.ms;
		if (other >= own && other->passphrase)
			ms = fmax(ms, sum_ms);
	}
	return ms;
}

/* For a keyslot that takes too long. */
static struct remedy remedy_for_time(const struct judge *judge, int number, struct line *message)
{
	if (!judge->device->is_disturbed)
		return (struct remedy){ REMEDY_LOWER, number };
	line_append(message, " That time is from disturbed runs, and may be too long.");
	return NO_REMEDY;
}

/* A wait that is too long is laid to the keyslots in it which take more than an equal share. */
static void judge_wait(struct judge *judge, const struct audited_keyslot *audited)
{
	double limit_ms = (double)judge->goal->policy.max_wait_ms;
	double wait_ms = longest_wait_ms(judge, audited);
	int number = audited->keyslot.number;
	struct line message =
		line_printf("Keyslot %d takes %s of a wait of %s, and the policy allows %s.",
			    number, format_time(audited->own.ms).text, format_time(wait_ms).text,
			    format_time(limit_ms).text);
	struct remedy remedy = remedy_for_time(judge, number, &message);

	if (limit_ms && wait_ms > limit_ms * (1 + judge->goal->cost.tolerance) &&
	    audited->own.ms > share_ms(judge, audited, is_ruled))
		judge_report(judge, FINDING_POLICY_WAIT, number, remedy, "%s", message.text);
}

static void report_option(struct judge *judge, enum finding_kind kind, int keyslot,
			  struct line message, struct remedy remedy)
{
	struct finding *finding = judge_report(judge, kind, keyslot, remedy, "%s", message.text);

	if (finding)
		finding->is_of_options = true;
}

/* --mem and --target are exact. */
static void judge_memory_option(struct judge *judge, const struct keyslot *keyslot)
{
	uint64_t kib = keyslot->kdf.cost.memory_kib;
	uint64_t asked_kib = list_first(&judge->goal->cost.memory_kib, kib);
	struct remedy remedy = { kib > asked_kib ? REMEDY_LOWER : REMEDY_RETUNE, keyslot->number };

	if (!kib && opener_needs_pbkdf2(judge->opener))
		remedy = NO_REMEDY;
	if (kib != asked_kib)
		report_option(judge, FINDING_POLICY_MEMORY, keyslot->number,
			      line_printf("Keyslot %d uses %s, where --mem is %s.", keyslot->number,
					  describe_memory(keyslot).text,
					  format_size(asked_kib).text),
			      remedy);
}

static void judge_target_option(struct judge *judge, const struct audited_keyslot *audited)
{
	const struct cost_spec *asked = &judge->goal->cost;
	const struct kdf_cost *cost = &audited->keyslot.kdf.cost;
	int number = audited->keyslot.number;
	double target_ms = (double)list_first(&asked->target_ms, 0);
	double slack_ms = asked->tolerance * target_ms;
	struct remedy remedy = { REMEDY_RETUNE, number };
	struct line message =
		line_printf("Keyslot %d takes %s, where --target is %s.", number,
			    format_time(audited->own.ms).text, format_time(target_ms).text);

	/* A retune cannot come nearer than half a pass. */
	if (cost->memory_kib)
		slack_ms = fmax(slack_ms, audited->own.ms / MAX(cost->t_cost, 1) / 2);
	if (audited->own.ms > target_ms)
		remedy = remedy_for_time(judge, number, &message);
	if (target_ms && fabs(audited->own.ms - target_ms) > slack_ms)
		report_option(judge, FINDING_POLICY_TIME, number, message, remedy);
}

void judge_goal(struct judge *judge)
{
	FOR_EACH_AUDITED (audited, judge->stage) {
		/* A token's key is random, so its keyslot may be cheap. */
		if (!audited->passphrase)
			continue;
		if (!judge_owns(judge, audited)) {
			/* A keyslot that GRUB passes over has its time only in Linux. */
			if (!audit_keyslot(judge->device, audited->keyslot.number)->supported)
				judge_time(judge, audited);
			continue;
		}
		judge_strength(judge, &audited->keyslot);
		judge_memory(judge, audited);
		judge_time(judge, audited);
		judge_wait(judge, audited);
		judge_memory_option(judge, &audited->keyslot);
		judge_target_option(judge, audited);
	}
	FOR_EACH_AUDITED (audited, judge->stage) {
		double most_ms = share_ms(judge, audited, has_cost_finding);

		if (judge_owns(judge, audited))
			judge->device->allowed[audited->keyslot.number] =
				(struct time_range){ least_ms_within(judge->goal, most_ms),
						     most_ms };
	}
}
