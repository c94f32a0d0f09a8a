// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "audit/audit.h"

/* What the times of single keyslots add up to. A wait that is not known is NAN. */

/* The wait until a wrong passphrase is refused. */
double waits_wrong_passphrase_ms(const struct audited_device *device);

/* The keyslot that an ordinary boot opens in this stage, or NULL. */
const struct audited_keyslot *waits_usual_keyslot(const struct audited_device *stage);

/* What an ordinary boot spends on the device, in GRUB and after it. */
double waits_boot_ms(const struct audited_device *device);

/* The waits of several devices in turn. */
struct wait_totals {
	double least_ms, most_ms, wrong_passphrase_ms;
	double boot_ms; /* of those that the system opens at boot */
};

struct wait_totals waits_add_up(const struct audited_device *devices, size_t count);
