// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/macros.h"

/* How the work of a derivation grows with its t_cost. */
enum scale_kind {
	SCALE_LINEAR,
	SCALE_EXPONENTIAL,
	SCALE_YESCRYPT, /* linear from 2; 0 and 1 do 4/3 and 5/3 */
};

struct scale {
	enum scale_kind kind;
	uint32_t min_t_cost, max_t_cost;
	double growth; /* exponential only: the factor per step */
};

double scale_work(const struct scale *scale, uint32_t t_cost);

/* The largest t_cost within `work`, or the least t_cost if there is none. */
uint32_t scale_t_cost_within(const struct scale *scale, double work);

const char *scale_kind_name(enum scale_kind kind);
