// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "enroll/rehearsal.h"

/* Writes what a rehearsed write changes, for the person who decides: one table, and notes. */
void summary_write(FILE *out, const char *path, const struct rehearsal *rehearsal);
