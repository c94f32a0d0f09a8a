// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "audit/openers.h"
#include "keys/spelling.h"

/* The keyboard layouts of the prompts that open a volume, beside the system's. */

#define PROMPTS_MAX 2

/* The openers that ask before the system has set its layout, in order. Returns their count. */
size_t prompts_find(const struct openers *openers, const struct opener *out[PROMPTS_MAX]);

/* The layout of the first prompt that is not known to have the system's, or else that; or NULL. */
const struct layout *prompts_layout(const struct openers *openers);

/* "the layout 'de'", or what else is known of it. */
struct line layout_describe(const struct layout *layout);

/* "GRUB's prompt, which has the layout 'us'", or the like. */
struct line prompt_describe(const struct opener *opener);

/* A sentence on the layouts that differ or cannot be told; or "". */
struct line prompts_describe(const struct openers *openers);

/* A sentence on the characters that are safe in those that differ; or "". */
struct line prompts_describe_safe(const struct openers *openers);

/* How a given key fares at one of those prompts. */
enum typing prompt_judge(const struct opener *opener, const struct key *key);
