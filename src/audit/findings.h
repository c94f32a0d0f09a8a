// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "audit/audit.h"

enum finding_kind {
	FINDING_WEAK_KDF,
	FINDING_BELOW_MINIMUM,
	FINDING_TOO_LARGE,
	FINDING_BLOCKED,
	FINDING_WAITS_BEHIND,
	FINDING_INTERRUPTED,
	FINDING_POLICY_MEMORY,
	FINDING_POLICY_TIME,
	FINDING_GRUB_ARGON2,
	FINDING_NO_KEYSLOT,
	FINDING_REENCRYPTING,
	FINDING_DAMAGED_HEADER,
	FINDING_OVERWRITTEN,
	FINDING_KINDS,
};

struct finding {
	enum finding_kind kind;
	int keyslot; /* or -1 */
	struct line message;
	struct line fix; /* a command, or "" if none can be given */
};

/* What a device is judged against. */
struct audit_policy {
	struct unlocker unlocker;
	uint64_t memory_kib; /* 0 for any */
	double target_ms;    /* NAN for any */
	double tolerance;
	struct line unlocker_options; /* that describe the unlocker, for the commands that mend */
	uint64_t ignored[FINDING_KINDS]; /* a bit for each keyslot, and one above for no keyslot */
};

const char *finding_id(enum finding_kind kind);
bool finding_is_error(enum finding_kind kind);

static inline const char *finding_severity(enum finding_kind kind)
{
	return finding_is_error(kind) ? "error" : "warning";
}

/* Adds "ID" or "ID:KEYSLOT" to what the policy ignores. */
int findings_ignore(const char *text, struct audit_policy *policy);
