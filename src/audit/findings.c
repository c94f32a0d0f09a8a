// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "audit/audit.h"
#include "base/units.h"

#define BEHIND_FACTOR 3
#define BEHIND_LEAST_MS 200
#define MENDED_MEMORY_KIB KIB_PER_GIB

enum kind {
	WEAK_KDF,
	BELOW_MINIMUM,
	TOO_LARGE,
	BLOCKED,
	WAITS_BEHIND,
	INTERRUPTED,
	POLICY_MEMORY,
	POLICY_TIME,
	GRUB_ARGON2
};

static const struct {
	const char *id, *severity;
} kinds[] = {
	[WEAK_KDF] = { "weak-kdf", "warning" },
	[BELOW_MINIMUM] = { "below-minimum", "error" },
	[TOO_LARGE] = { "too-large", "error" },
	[BLOCKED] = { "blocked", "error" },
	[WAITS_BEHIND] = { "waits-behind", "warning" },
	[INTERRUPTED] = { "interrupted-write", "warning" },
	[POLICY_MEMORY] = { "policy-memory", "warning" },
	[POLICY_TIME] = { "policy-time", "warning" },
	[GRUB_ARGON2] = { "grub-argon2", "warning" },
};

struct judge {
	const struct audited_device *device;
	const struct audit_policy *policy;
	struct line path; /* as a shell word */
	finding_sink *sink;
	void *context;
};

const char *finding_id_at(size_t index)
{
	return index < ARRAY_SIZE(kinds) ? kinds[index].id : NULL;
}

static void report(const struct judge *judge, enum kind kind, int keyslot, struct line message,
		   struct line fix)
{
	judge->sink(judge->context, &(struct finding){ kinds[kind].id, kinds[kind].severity,
						       keyslot, message, fix });
}

/* The retune that meets the policy, with --allow-weak if it has to `lower` the cost. */
static struct line retune_command(const struct judge *judge, const struct keyslot *keyslot,
				  bool lower)
{
	const struct audit_policy *policy = judge->policy;
	uint64_t memory_kib = policy->memory_kib;
	struct line text = { "" };

	if (judge->device->header->version == 1)
		line_append(&text, "cryptsetup convert --type luks2 %s && ", judge->path.text);
	line_append(&text, "kdfcal retune %s --key-slot %d%s", judge->path.text, keyslot->number,
		    policy->retune_options.text);
	if (!policy->grub)
		line_append(&text, " --kdf argon2id");
	/* The default would lower a keyslot that has more. */
	if (!memory_kib && keyslot->kdf.cost.memory_kib > MENDED_MEMORY_KIB &&
	    keyslot->kdf.cost.memory_kib <= policy->room.kib)
		memory_kib = keyslot->kdf.cost.memory_kib;
	if (memory_kib && !policy->grub)
		line_append(&text, " --mem %s", format_size_option(memory_kib).text);
	if (!isnan(policy->target_ms))
		line_append(&text, " --target %s",
			    format_time_option((uint64_t)policy->target_ms).text);
	if (lower)
		line_append(&text, " --allow-weak");
	return text;
}

static struct line prefer_command(const struct judge *judge, int number)
{
	return line_printf("cryptsetup config %s --key-slot %d --priority prefer", judge->path.text,
			   number);
}

static void judge_strength(const struct judge *judge, const struct keyslot *keyslot)
{
	const char *minimum = keyslot_missed_minimum(&keyslot->kdf);
	struct line cost = keyslot_describe(&keyslot->kdf);
	int number = keyslot->number;

	if (minimum)
		report(judge, BELOW_MINIMUM, number,
		       line_printf("Keyslot %d (%s) is below the published minimum (OWASP: %s).",
				   number, cost.text, minimum),
		       retune_command(judge, keyslot, false));
	/* For GRUB, PBKDF2 is the right choice. */
	if (keyslot->kdf.family == KDF_PBKDF2 && !judge->policy->grub)
		report(judge, WEAK_KDF, number,
		       line_printf("Keyslot %d uses PBKDF2, which a GPU attacks cheaply; keep it "
				   "only if GRUB has to open it.",
				   number),
		       retune_command(judge, keyslot, false));
	if (keyslot->kdf.family == KDF_ARGON2I)
		report(judge, WEAK_KDF, number,
		       line_printf("Keyslot %d uses argon2i, which an attacker can compute in less "
				   "memory than argon2id.",
				   number),
		       retune_command(judge, keyslot, false));
}

static void judge_policy(const struct judge *judge, const struct audited_keyslot *audited)
{
	const struct audit_policy *policy = judge->policy;
	const struct keyslot *keyslot = audited->keyslot;
	const struct kdf_cost *cost = &keyslot->kdf.cost;
	/* A retune cannot come nearer than half a pass. */
	double slack_ms = fmax(policy->tolerance * policy->target_ms,
			       cost->memory_kib ? audited->ms / MAX(cost->t_cost, 1) / 2 : 0);
	bool lower = (policy->memory_kib && cost->memory_kib > policy->memory_kib) ||
		     audited->ms > policy->target_ms + slack_ms;

	if (policy->memory_kib && cost->memory_kib != policy->memory_kib)
		report(judge, POLICY_MEMORY, keyslot->number,
		       line_printf("Keyslot %d uses %s, where the policy is %s.", keyslot->number,
				   cost->memory_kib ? format_size(cost->memory_kib).text
						    : "no memory cost",
				   format_size(policy->memory_kib).text),
		       retune_command(judge, keyslot, lower));
	if (fabs(audited->ms - policy->target_ms) > slack_ms)
		report(judge, POLICY_TIME, keyslot->number,
		       line_printf("Keyslot %d takes %s, where the policy is %s.", keyslot->number,
				   format_time(audited->ms).text,
				   format_time(policy->target_ms).text),
		       retune_command(judge, keyslot, lower));
}

/* Without a time, typical speeds still tell a slow keyslot from a fast one. */
static double weight_ms(const struct audited_keyslot *audited)
{
	const struct kdf_cost *cost = &audited->keyslot->kdf.cost;

	if (!isnan(audited->ms))
		return audited->ms;
	return cost->t_cost *
	       (cost->memory_kib ? (double)cost->memory_kib / KIB_PER_MIB / MAX(cost->threads, 1)
				 : 0.001);
}

static void judge_place(const struct judge *judge, const struct audited_keyslot *audited,
			const struct keyslot *blocker, double before_ms)
{
	const struct keyslot *keyslot = audited->keyslot;
	int number = keyslot->number;
	bool can_prefer = judge->device->header->version == 2 && !judge->policy->grub &&
			  keyslot->priority != PRIORITY_PREFER;
	const struct keyslot *first = judge->device->keyslots[0].keyslot;

	if (blocker)
		report(judge, BLOCKED, number,
		       line_printf("Keyslot %d is never tried: the search ends at keyslot %d, "
				   "which does not fit in memory.",
				   number, blocker->number),
		       can_prefer && blocker->priority != PRIORITY_PREFER
			       ? prefer_command(judge, number)
			       : retune_command(judge, blocker, true));
	else if (before_ms >= fmax(BEHIND_FACTOR * weight_ms(audited), BEHIND_LEAST_MS))
		report(judge, WAITS_BEHIND, number,
		       line_printf("Keyslot %d waits behind much slower keyslots%s.", number,
				   isnan(audited->cumulative_ms)
					   ? ""
					   : line_printf(", for %s before its own %s",
							 format_time(before_ms).text,
							 format_time(audited->ms).text)
						     .text),
		       first->priority == PRIORITY_PREFER && !judge->policy->grub
			       ? line_printf("cryptsetup config %s --key-slot %d --priority normal "
					     "&& %s",
					     judge->path.text, first->number,
					     prefer_command(judge, number).text)
		       : can_prefer ? prefer_command(judge, number)
				    : retune_command(judge, first, true));
}

/* Returns whether the keyslot fits. */
static bool judge_unlocker(const struct judge *judge, const struct keyslot *keyslot)
{
	const struct audit_policy *policy = judge->policy;
	uint64_t memory_kib = keyslot->kdf.cost.memory_kib;

	if (policy->grub && memory_kib && header_holds_passphrase(judge->device->header, keyslot))
		report(judge, GRUB_ARGON2, keyslot->number,
		       line_printf("Keyslot %d uses Argon2, which GRUB cannot open before version "
				   "2.14.",
				   keyslot->number),
		       retune_command(judge, keyslot, true));
	if (memory_kib <= policy->room.kib)
		return true;
	report(judge, TOO_LARGE, keyslot->number,
	       line_printf("Keyslot %d needs %s, but %s leaves %s.", keyslot->number,
			   format_size(memory_kib).text, policy->room.limit.text,
			   format_size(policy->room.kib).text),
	       retune_command(judge, keyslot, true));
	return false;
}

static void judge_plan(const struct judge *judge)
{
	const struct header *header = judge->device->header;
	const struct keyslot *spare;
	struct line message, fix;
	struct plan plan;
	int r = plan_read(header, &plan);

	if (plan.token < 0 || judge->device->being_written)
		return;
	fix = line_printf("cryptsetup token remove %s --token-id %d", judge->path.text, plan.token);
	if (r < 0) {
		report(judge, INTERRUPTED, -1,
		       line_printf(
			       "Token %d holds an unfinished write that this kdfcal cannot read.",
			       plan.token),
		       fix);
		return;
	}
	spare = header_keyslot_with_salt(header, &plan.spare.salt);
	message = line_printf("An interrupted %s of keyslot %d left token %d",
			      plan.is_retune ? "retune" : "add-key", plan.new.number, plan.token);
	line_append(&message, "%s.",
		    spare ? label_printf(" and the spare keyslot %d", spare->number).text : "");
	if (plan.is_retune && plan_has_keyslots(&plan, header)) {
		fix = line_printf(
			"kdfcal retune %s --kdf %s --t-cost %u --priority %s --allow-weak",
			judge->path.text,
			text_shell_word(keyslot_kdf_name(&plan.new.kdf).text).text,
			plan.new.kdf.cost.t_cost, priority_name(plan.new.priority));
		if (plan.new.kdf.cost.memory_kib)
			line_append(&fix, " --mem %s --threads %u",
				    format_size_option(plan.new.kdf.cost.memory_kib).text,
				    plan.new.kdf.cost.threads);
	}
	report(judge, INTERRUPTED, plan.new.number, message, fix);
}

void audit_judge(const struct audited_device *device, const struct audit_policy *policy,
		 finding_sink *sink, void *context)
{
	struct judge judge = {
		device, policy,
		text_shell_word(
			line_printf("%s%s", *device->path == '-' ? "./" : "", device->path).text),
		sink, context
	};
	const struct keyslot *blocker = NULL;
	double before_ms = 0;

	for (const struct audited_keyslot *audited = device->keyslots;
	     audited < device->keyslots + device->keyslot_count; audited++) {
		const struct keyslot *keyslot = audited->keyslot;
		bool fits = !keyslot->bound || judge_unlocker(&judge, keyslot);

		/* A token leads straight to its own keyslot, and its key is random. */
		if (header_holds_passphrase(device->header, keyslot)) {
			judge_strength(&judge, keyslot);
			judge_policy(&judge, audited);
			if (audited->tried && fits)
				judge_place(&judge, audited, blocker, before_ms);
		}
		if (!fits && !blocker)
			blocker = keyslot;
		before_ms += weight_ms(audited);
	}
	judge_plan(&judge);
}
