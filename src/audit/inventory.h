// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "keys/table.h"

/* The volumes that a command is about. */
struct inventory {
	struct listed_volume {
		struct file_id device_id, header_id;
		struct volume_boot boot; /* its location, and the line of the file that names it */
		struct label uuid;
		bool absent;            /* it is not there, and the boot can do without it */
		struct failure failure; /* to find it */
		struct keys keys;       /* of an audit */
	} * volumes;
	size_t count;
	struct failure gap; /* why there may be more */
};

/* Both fail only without memory. `locate` is one of system/locate.h. */
int inventory_add(struct inventory *inventory, __typeof__(locate_operand) *locate,
		  const struct system *system, const char *operand, const char *header);
int inventory_add_system(struct inventory *inventory, const struct system *system);

/* Whether that is a volume of the system. */
bool inventory_is_of_system(const struct system *system, const char *operand, const char *header);

void inventory_free(struct inventory *inventory);
