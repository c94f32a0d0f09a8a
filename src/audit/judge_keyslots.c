// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "audit/judge.h"
#include "base/units.h"

#define BEHIND_FACTOR 3
#define BEHIND_LEAST_MS 200
#define DEFAULT_MEMORY_KIB KIB_PER_GIB

static bool is_for_grub(const struct judge *judge)
{
	return judge->policy->unlocker.kind == UNLOCKER_GRUB;
}

struct line judge_cost_options(const struct judge *judge, const struct keyslot *keyslot)
{
	const struct audit_policy *policy = judge->policy;
	uint64_t memory_kib = policy->memory_kib;
	struct line text = { "" };

	/* The default would lower a keyslot that has more. */
	if (!memory_kib && keyslot->kdf.cost.memory_kib > DEFAULT_MEMORY_KIB &&
	    keyslot->kdf.cost.memory_kib <= policy->unlocker.room.kib)
		memory_kib = keyslot->kdf.cost.memory_kib;
	if (memory_kib && !is_for_grub(judge))
		line_append(&text, " --mem %s", format_size_option(memory_kib).text);
	if (!isnan(policy->target_ms))
		line_append(&text, " --target %s",
			    format_time_option((uint64_t)policy->target_ms).text);
	return text;
}

/* The retune that meets the policy, with --allow-weak if it has to `lower` the cost. */
static struct line retune_command(const struct judge *judge, const struct keyslot *keyslot,
				  bool lower)
{
	struct line text = { "" };

	if (judge->device->header.version == 1)
		line_append(&text, "cryptsetup convert --type luks2 %s && ", judge->path.text);
	line_append(&text, "kdfcal retune %s --key-slot %d%s%s%s%s", judge->path.text,
		    keyslot->number, judge->policy->unlocker_options.text,
		    is_for_grub(judge) ? "" : " --kdf argon2id",
		    judge_cost_options(judge, keyslot).text, lower ? " --allow-weak" : "");
	return text;
}

static struct line prefer_command(const struct judge *judge, int number)
{
	return line_printf("cryptsetup config %s --key-slot %d --priority prefer", judge->path.text,
			   number);
}

static void judge_strength(struct judge *judge, const struct keyslot *keyslot)
{
	const char *minimum = keyslot_missed_minimum(&keyslot->kdf);
	struct line cost = keyslot_describe(&keyslot->kdf);
	int number = keyslot->number;

	if (minimum)
		judge_report(
			judge, FINDING_BELOW_MINIMUM, number,
			line_printf("Keyslot %d (%s) is below the published minimum (OWASP: %s).",
				    number, cost.text, minimum),
			retune_command(judge, keyslot, false));
	/* For GRUB, PBKDF2 is the right choice. */
	if (keyslot->kdf.family == KDF_PBKDF2 && !is_for_grub(judge))
		judge_report(
			judge, FINDING_WEAK_KDF, number,
			line_printf("Keyslot %d uses PBKDF2, which a GPU attacks cheaply; keep it "
				    "only if GRUB has to open it.",
				    number),
			retune_command(judge, keyslot, false));
	if (keyslot->kdf.family == KDF_ARGON2I)
		judge_report(
			judge, FINDING_WEAK_KDF, number,
			line_printf(
				"Keyslot %d uses argon2i, which an attacker can compute in less "
				"memory than argon2id.",
				number),
			retune_command(judge, keyslot, false));
}

static void judge_policy(struct judge *judge, const struct audited_keyslot *audited)
{
	const struct audit_policy *policy = judge->policy;
	const struct keyslot *keyslot = &audited->keyslot;
	const struct kdf_cost *cost = &keyslot->kdf.cost;
	/* A retune cannot come nearer than half a pass. */
	double slack_ms = fmax(policy->tolerance * policy->target_ms,
			       cost->memory_kib ? audited->own.ms / MAX(cost->t_cost, 1) / 2 : 0);
	bool lower = (policy->memory_kib && cost->memory_kib > policy->memory_kib) ||
		     audited->own.ms > policy->target_ms + slack_ms;

	if (policy->memory_kib && cost->memory_kib != policy->memory_kib)
		judge_report(judge, FINDING_POLICY_MEMORY, keyslot->number,
			     line_printf("Keyslot %d uses %s, where the policy is %s.",
					 keyslot->number,
					 cost->memory_kib ? format_size(cost->memory_kib).text
							  : "no memory cost",
					 format_size(policy->memory_kib).text),
			     retune_command(judge, keyslot, lower));
	if (fabs(audited->own.ms - policy->target_ms) > slack_ms)
		judge_report(judge, FINDING_POLICY_TIME, keyslot->number,
			     line_printf("Keyslot %d takes %s, where the policy is %s.",
					 keyslot->number, format_time(audited->own.ms).text,
					 format_time(policy->target_ms).text),
			     retune_command(judge, keyslot, lower));
}

/* Without a time, typical speeds still tell a slow keyslot from a fast one. */
static double weight_ms(const struct audited_keyslot *audited)
{
	const struct kdf_cost *cost = &audited->keyslot.kdf.cost;

	if (!isnan(audited->own.ms))
		return audited->own.ms;
	return cost->t_cost *
	       (cost->memory_kib ? (double)cost->memory_kib / KIB_PER_MIB / MAX(cost->threads, 1)
				 : 0.001);
}

static void judge_place(struct judge *judge, const struct audited_keyslot *audited,
			double before_ms)
{
	const struct keyslot *blocker = header_keyslot(&judge->device->header, audited->blocker);
	const struct keyslot *keyslot = &audited->keyslot;
	int number = keyslot->number;
	bool can_prefer = judge->device->header.version == 2 && !is_for_grub(judge) &&
			  keyslot->priority != PRIORITY_PREFER;
	const struct keyslot *first = &judge->device->keyslots[0].keyslot;

	if (blocker)
		judge_report(
			judge, FINDING_BLOCKED, number,
			line_printf("Keyslot %d is never tried: the search ends at keyslot %d, "
				    "which does not fit in memory.",
				    number, blocker->number),
			can_prefer && blocker->priority != PRIORITY_PREFER
				? prefer_command(judge, number)
				: retune_command(judge, blocker, true));
	else if (before_ms >= fmax(BEHIND_FACTOR * weight_ms(audited), BEHIND_LEAST_MS))
		judge_report(
			judge, FINDING_WAITS_BEHIND, number,
			line_printf("Keyslot %d waits behind much slower keyslots%s.", number,
				    isnan(audit_wait_ms(audited))
					    ? ""
					    : line_printf(", for %s before its own %s",
							  format_time(before_ms).text,
							  format_time(audited->own.ms).text)
						      .text),
			first->priority == PRIORITY_PREFER && !is_for_grub(judge)
				? line_printf(
					  "cryptsetup config %s --key-slot %d --priority normal "
					  "&& %s",
					  judge->path.text, first->number,
					  prefer_command(judge, number).text)
			: can_prefer ? prefer_command(judge, number)
				     : retune_command(judge, first, true));
}

static void judge_unlocker(struct judge *judge, const struct audited_keyslot *audited)
{
	const struct keyslot *keyslot = &audited->keyslot;
	const struct audit_policy *policy = judge->policy;
	uint64_t memory_kib = keyslot->kdf.cost.memory_kib;

	if (is_for_grub(judge) && memory_kib && audited->passphrase)
		judge_report(
			judge, FINDING_GRUB_ARGON2, keyslot->number,
			line_printf("Keyslot %d uses Argon2, which GRUB cannot open before version "
				    "2.14.",
				    keyslot->number),
			retune_command(judge, keyslot, true));
	if (!audited->fits)
		judge_report(judge, FINDING_TOO_LARGE, keyslot->number,
			     line_printf("Keyslot %d needs %s, but %s leaves %s.", keyslot->number,
					 format_size(memory_kib).text,
					 policy->unlocker.room.limit.text,
					 format_size(policy->unlocker.room.kib).text),
			     retune_command(judge, keyslot, true));
}

void judge_keyslots(struct judge *judge)
{
	const struct audited_device *device = judge->device;
	double before_ms = 0;

	for (const struct audited_keyslot *audited = device->keyslots;
	     audited < device->keyslots + device->keyslot_count; audited++) {
		judge_unlocker(judge, audited);
		/* A token's key is random, so its keyslot may be cheap. */
		if (audited->passphrase) {
			judge_strength(judge, &audited->keyslot);
			judge_policy(judge, audited);
			if (audited->tried && audited->fits)
				judge_place(judge, audited, before_ms);
		}
		before_ms += weight_ms(audited);
	}
}
