// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "enroll/rehearsal.h"

/* Writes what a rehearsed write changes, for the person who decides: one table, and notes. */
void summary_write(FILE *out, const char *path, const struct rehearsal *rehearsal);

/* `other` is the same keyslot at the other time, or NULL. What differs is always spelled out. */
struct line summary_describe(const struct keyslot *keyslot, const struct keyslot *other);

/* A time, or why there is none. `audited` may be NULL. */
struct label summary_wait(const struct audited_keyslot *audited);

void summary_note(FILE *out, struct line text);
