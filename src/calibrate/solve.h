// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "calibrate/memory.h"

/* Answers a cell, letting memory and then time give way as far as the cell allows. */
struct result solve_cell(const struct cell *cell, const struct timing_source *source);
