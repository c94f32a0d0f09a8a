// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "upgrade/state.h"

/* The plan, for the person who decides; and what came of it. */
void text_write_plan(FILE *out, const struct upgrade *upgrade);
void text_write_outcome(FILE *out, const struct upgrade *upgrade);
