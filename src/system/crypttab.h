// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "system/root.h"
#include "system/volumes.h"

/* Adds the LUKS volumes of a crypttab in Debian's or systemd's dialect. Bad lines are problems. */
void crypttab_parse(struct root *root, const char *path, const char *text,
		    struct named_volumes *volumes);

/* The same for all of the system's crypttabs. */
void crypttab_read(struct root *root, struct named_volumes *volumes);
