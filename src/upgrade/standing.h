// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "upgrade/state.h"

/* How each keyslot stands in a header, as an audit would say it. */

int standing_now(struct upgrade *upgrade, struct disk *disk);

/* `header` is what the plan would leave, or what it has left. */
int standing_after(struct upgrade *upgrade, struct disk *disk, const struct header *header);
