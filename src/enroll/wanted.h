// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/keyslot.h"

/* The keyslot that the command line asks for. */
struct wanted {
	struct keyslot_cost kdf; /* its hash is "" unless the KDF's name has one */
	bool calibrated; /* until then, the memory and the t_cost are the most they can be */
	bool exact;      /* the t_cost was given */
	double tolerance;
	double predicted_ms; /* or NAN */
	bool is_rough;  /* the strongest for a time was asked, so anything about as strong can stay
			 */
	bool may_lower; /* a costlier keyslot is to be brought down to this one */
	/* Where the memory was free to give way, any size in this range may do. Otherwise 0. */
	uint64_t least_kib, most_kib;
	bool has_priority;
	enum priority priority;
};

/* Whether a keyslot of this cost can stay as it is. Before the calibration: whether it might. */
bool wanted_is_met_by(const struct wanted *wanted, const struct keyslot_cost *cost);

/* The same, for a cost that an earlier calibration may have found for this very request. */
bool wanted_is_about_met_by(const struct wanted *wanted, const struct keyslot_cost *cost);
