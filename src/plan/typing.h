// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "audit/prompts.h"
#include "plan/plan.h"

/* A passphrase at the keyboard of the boot. */

/* Enters its spellings under the prompts' layouts into the table, and tries them. */
int typing_try_spellings(struct disk *disk, struct key *key);

/* How a given key fares at the worst prompt. A second spelling's keyslot excuses moved keys. */
enum typing typing_judge(const struct disk *disk, const struct key *key,
			 const struct opener **out_opener);

/* What that means, as a sentence that names no character; or "". */
struct line typing_describe(const struct disk *disk, const struct key *key);

/* Asks for the new key. A person is told what is safe first, and may then choose another. */
int typing_ask_for_new(struct plan *plan, const struct given_key **out);

/* Whether that was so, and the plan need not say it again. */
static inline bool typing_is_discussed(const struct write_spec *spec)
{
	return spec->new_key_is_typed && spec->consent.attended;
}
