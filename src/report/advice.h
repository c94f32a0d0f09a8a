// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "plan/plan.h"

/* What an upgrade leaves, and what the user can do about it. */

/* Why a keyslot does not get what was asked for, in sentences; or "". */
struct line advice_for_change(const struct disk *disk, const struct change *change);

/* The first option that would let an upgrade mend something that remains, or NULL. */
const char *advice_option(const struct plan *plan);

/* The header's name as a shell word. A rescue system has other devices, but the same UUID. */
struct line advice_lasting_name(const struct disk *disk);

/* Gets a sentence, or a command that must not be broken. */
struct advice_sink {
	void (*take)(void *context, const char *text, bool is_command);
	void *context;
};

/* Why LUKS1 is not converted, and the steps that are left. Says nothing for other volumes. */
void advice_for_conversion(const struct disk *disk, const struct advice_sink *sink);

/* Both of those, as notes. */
void advice_write_remains(FILE *out, const struct disk *disk);

/* The findings of the closing audit that those notes leave out, with their fixes. */
void advice_write_findings(FILE *out, const struct disk *disk);
