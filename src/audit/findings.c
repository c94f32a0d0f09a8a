// SPDX-License-Identifier: GPL-2.0-or-later
#include "audit/findings.h"

#include <strings.h>

#include "base/units.h"

static const struct {
	const char *id;
	bool is_error;
} kinds[FINDING_KINDS] = {
	[FINDING_WEAK_KDF] = { "weak-kdf", false },
	[FINDING_BELOW_MINIMUM] = { "below-minimum", true },
	[FINDING_TOO_LARGE] = { "too-large", true },
	[FINDING_BLOCKED] = { "blocked", true },
	[FINDING_WAITS_BEHIND] = { "waits-behind", false },
	[FINDING_INTERRUPTED] = { "interrupted-write", false },
	[FINDING_POLICY_MEMORY] = { "policy-memory", false },
	[FINDING_POLICY_TIME] = { "policy-time", false },
	[FINDING_GRUB_ARGON2] = { "grub-argon2", false },
	[FINDING_NO_KEYSLOT] = { "no-keyslot", true },
	[FINDING_REENCRYPTING] = { "reencrypting", false },
	[FINDING_DAMAGED_HEADER] = { "damaged-header", false },
	[FINDING_OVERWRITTEN] = { "overwritten", true },
	[FINDING_GRUB_HASH] = { "grub-hash", false },
	[FINDING_GRUB_CANNOT_OPEN] = { "grub-cannot-open", true },
	[FINDING_FIPS_KDF] = { "fips-kdf", true },
	[FINDING_KDUMP_MEMORY] = { "kdump-memory", false },
	[FINDING_CRYPTTAB_KEYSLOT] = { "crypttab-keyslot", true },
	[FINDING_KEY_FILE] = { "key-file", false },
	[FINDING_LUKS1] = { "luks1", false },
	[FINDING_POLICY_WAIT] = { "policy-wait", false },
};

const char *finding_id(enum finding_kind kind)
{
	return kinds[kind].id;
}

bool finding_is_error(enum finding_kind kind)
{
	return kinds[kind].is_error;
}

int findings_ignore(const char *text, struct audit_policy *policy)
{
	size_t length = strcspn(text, ":");
	struct line known = { "" };
	uint64_t keyslot = 0;

	if (text[length] &&
	    (parse_count(text + length + 1, &keyslot) < 0 || keyslot >= KEYSLOTS_MAX))
		return fail(-EINVAL, "%s: a keyslot is a number from 0 to %d", text,
			    KEYSLOTS_MAX - 1);
	for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
		if (strlen(kinds[kind].id) == length &&
		    strncasecmp(text, kinds[kind].id, length) == 0) {
			policy->ignored[kind] |= text[length] ? UINT64_C(1) << keyslot : UINT64_MAX;
			return 0;
		}
		line_append(&known, "%s%s", kind ? ", " : "", kinds[kind].id);
	}
	return fail(-EINVAL, "%s: there is no such finding. They are: %s", text, known.text);
}

uint32_t findings_about(const struct audited_device *device, int keyslot)
{
	uint32_t found = 0;

	for (size_t i = 0; i < device->finding_count; i++)
		if (device->findings[i].keyslot == keyslot)
			found |= 1U << device->findings[i].kind;
	return found;
}
