// SPDX-License-Identifier: GPL-2.0-or-later
#include "audit/judge.h"

#include "base/array.h"

void judge_report(struct judge *judge, enum finding_kind kind, int keyslot, struct line message,
		  struct line fix)
{
	struct audited_device *device = judge->device;
	struct finding *finding;

	if (judge->policy->ignored[kind] >> (keyslot < 0 ? KEYSLOTS_MAX : keyslot) & 1)
		return;
	finding = ARRAY_APPEND(device->findings, device->finding_count);
	if (finding)
		*finding = (struct finding){ kind, keyslot, message, fix };
	else
		judge->error = -ENOMEM;
}

int judge_device(const struct audit_policy *policy, struct audited_device *device)
{
	struct judge judge = {
		.policy = policy,
		.device = device,
		.path = text_shell_word(
			line_printf("%s%s", *device->path == '-' ? "./" : "", device->path).text),
	};

	/* Fixes for a leftover header's keyslots would write into another format's data. */
	if (!*device->header.overwriter.text)
		judge_keyslots(&judge);
	judge_header(&judge);
	return judge.error;
}
