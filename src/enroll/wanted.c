// SPDX-License-Identifier: GPL-2.0-or-later
#include "enroll/wanted.h"

#include "calibrate/model.h"

/* Each of two calibrations may be off by the tolerance, and the machine may drift between them. */
static double least_repeatable_ratio(const struct wanted *wanted)
{
	double each = 1 - MIN(wanted->tolerance, 0.25);

	return MIN(each * each / (1 + DRIFT_MARGIN), 1 - wanted->tolerance);
}

static double work_ratio(const struct wanted *wanted, const struct keyslot_cost *cost)
{
	const struct kdf_cost *has = &cost->cost, *needs = &wanted->kdf.cost;

	return (double)MAX(has->memory_kib, 1) * has->t_cost /
	       ((double)MAX(needs->memory_kib, 1) * needs->t_cost);
}

/* The search never finds quite the same size twice, so a size near its answer is as good. */
static bool is_met_at_another_size(const struct wanted *wanted, const struct keyslot_cost *cost)
{
	const struct kdf_cost *has = &cost->cost, *needs = &wanted->kdf.cost;
	double least = least_repeatable_ratio(wanted), ratio = work_ratio(wanted, cost);

	if (cost->family != wanted->kdf.family || has->threads != needs->threads ||
	    !wanted->least_kib || has->memory_kib < wanted->least_kib ||
	    has->memory_kib > wanted->most_kib || (wanted->exact && has->t_cost != needs->t_cost))
		return false;
	if (!wanted->calibrated)
		return true;
	if ((double)has->memory_kib < least * least * (double)needs->memory_kib || ratio < least)
		return false;
	return wanted->may_lower ? ratio <= 1 / least
				 : wanted->is_rough || ratio <= 1 / (least * least);
}

static bool is_met_within(const struct wanted *wanted, const struct keyslot_cost *cost,
			  double least_ratio, double most_ratio)
{
	double ratio = work_ratio(wanted, cost);

	if (is_met_at_another_size(wanted, cost))
		return true;
	if (!keyslot_same_shape(cost, &wanted->kdf))
		return false;
	if (wanted->exact)
		return cost->cost.t_cost == wanted->kdf.cost.t_cost;
	return !wanted->calibrated ||
	       (ratio >= least_ratio && (ratio <= most_ratio || !wanted->may_lower));
}

bool wanted_is_met_by(const struct wanted *wanted, const struct keyslot_cost *cost)
{
	if (wanted->is_rough)
		return wanted_is_about_met_by(wanted, cost);
	return is_met_within(wanted, cost, 1 - wanted->tolerance, 1 + wanted->tolerance);
}

bool wanted_is_about_met_by(const struct wanted *wanted, const struct keyslot_cost *cost)
{
	double least = least_repeatable_ratio(wanted);

	return is_met_within(wanted, cost, least, 1 / MAX(least, 0.5));
}
