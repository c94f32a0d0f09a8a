// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "audit/audit.h"
#include "base/wrap.h"

/* What a cost is worth, in the rows that an answer, a plan and an audit share. */

#define ROW(out, name, ...) wrap_print(out, label_printf("  %-12s", name).text, __VA_ARGS__)

/* The passphrase that is enough. A cost that is below the minimum has none to show. */
void strength_write_enough(FILE *out, const struct keyslot_cost *cost);

/*
 * The attacker's rate, and then that. `before` is the cost that this one replaces, or NULL.
 * `whose` ends the first row.
 */
void strength_write(FILE *out, const struct keyslot_cost *before, const struct keyslot_cost *cost,
		    const char *whose);

/* The same for a volume, which is as strong as its weakest passphrase keyslot. */
void strength_write_volume(FILE *out, const struct audited_device *before,
			   const struct audited_device *device);

/* "--mem 3G is about 3 times as strong", for a result that has such a size. */
struct line strength_describe_stronger(const struct result *result, bool names_target);
