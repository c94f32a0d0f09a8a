// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "audit/goal.h"
#include "report/formats.h"

struct audit_spec {
	enum {
		AUDIT_OPERANDS,
		AUDIT_SYSTEM,
		AUDIT_ALL,
	} scope;
	char *const *operands;
	size_t operand_count;
	struct goal goal;
	struct timing_spec timing;
	struct opener_claim claim;
	bool measures; /* on this machine; profiles give times without that */
	bool verifies; /* runs each keyslot at its full cost */
	bool fails_on_warning;
	const struct format *format;
};

/* Reports on every volume. Fails as the first that failed, or with -EUCLEAN for a finding. */
int command_audit(const struct audit_spec *spec);
