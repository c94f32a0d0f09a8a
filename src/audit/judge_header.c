// SPDX-License-Identifier: GPL-2.0-or-later
#include "audit/judge.h"
#include "luks/steps.h"

static const struct line no_fix = { "" };

/* Nothing in the token goes into the fix, because anybody can have written it. */
static void judge_plan(struct judge *judge)
{
	const struct header *header = &judge->device->header;
	const struct keyslot *found[ROLES];
	struct line message, fix;
	struct plan plan;
	int r = plan_read(header, &plan);

	if (plan.token < 0)
		return;
	fix = line_printf("cryptsetup token remove %s --token-id %d", judge->path.text, plan.token);
	if (r < 0) {
		judge_report(
			judge, FINDING_INTERRUPTED, -1,
			line_printf("Token %d holds an unfinished write that this kdfcal cannot "
				    "read.",
				    plan.token),
			fix);
		return;
	}
	message = line_printf("An interrupted %s of keyslot %d left token %d",
			      plan.is_retune ? "retune" : "add-key", plan.new.number, plan.token);
	if (plan.is_retune && steps_locate(&plan, header, found)) {
		if (found[ROLE_SPARE])
			line_append(&message, " and the spare keyslot %d",
				    found[ROLE_SPARE]->number);
		line_append(&message, ". Run the same command again, or this one");
		fix = line_printf(
			"kdfcal retune %s%s%s", judge->path.text, judge->policy->unlocker_options.text,
			judge_cost_options(judge, found[ROLE_OLD] ?: found[ROLE_NEW] ?: found[ROLE_SPARE])
				.text);
	}
	line_append(&message, ".");
	judge_report(judge, FINDING_INTERRUPTED, plan.new.number, message, fix);
}

static bool has_bound_keyslot(const struct header *header)
{
	for (size_t i = 0; i < header->keyslot_count; i++)
		if (header->keyslots[i].bound)
			return true;
	return false;
}

void judge_header(struct judge *judge)
{
	const struct header *header = &judge->device->header;
	const char *path = judge->path.text;

	if (*header->overwriter.text) {
		judge_report(
			judge, FINDING_OVERWRITTEN, -1,
			line_printf("The device also holds %s, and only one copy of the LUKS2 "
				    "header is left. Do not repair that unless you want to give "
				    "up the %s.",
				    header->overwriter.text, header->overwriter.text),
			no_fix);
		return;
	}
	if (!has_bound_keyslot(header))
		judge_report(
			judge, FINDING_NO_KEYSLOT, -1,
			line_printf("No keyslot holds the volume's key, so no passphrase opens "
				    "it. Only a header backup or the volume key itself can."),
			no_fix);
	if (header_is_reencrypting(header))
		judge_report(
			judge, FINDING_REENCRYPTING, -1,
			line_printf("A reencryption is unfinished. Until it ends, the old volume "
				    "key is in use and no keyslot can be changed."),
			line_printf("cryptsetup reencrypt --resume-only %s", path));
	/* A running write has its token, and updates the two copies one after the other. */
	if (judge->device->being_written)
		return;
	if (header->damaged_copy)
		judge_report(judge, FINDING_DAMAGED_HEADER, -1,
			     line_printf("One of the two copies of the header is damaged or out of "
					 "date."),
			     line_printf("cryptsetup repair --batch-mode %s", path));
	judge_plan(judge);
}
