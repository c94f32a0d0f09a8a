// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "upgrade/state.h"

/* What the user can do about what an upgrade leaves. */

/* Why a keyslot stays as it is, in sentences; or "" if there is nothing to say. */
struct line advice_for_slot(const struct upgrade *upgrade, const struct disk *disk,
			    const struct slot *slot);

/* Gets a sentence, or a command that must not be broken. */
struct advice_sink {
	void (*take)(void *context, const char *text, bool is_command);
	void *context;
};

/* Why LUKS1 is not converted, and the steps that are left. Says nothing for other volumes. */
void advice_for_conversion(const struct upgrade *upgrade, const struct disk *disk,
			   const struct advice_sink *sink);
