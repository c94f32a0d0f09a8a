// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "audit/goal.h"
#include "audit/openers.h"
#include "cli/options.h"
#include "system/survey.h"

/* The parts of a spec that several commands share. They point into the options. */

struct cost_spec specs_cost(const struct options *options);

/* `system` has to be read before the spec is used, or to be all zero. */
struct timing_spec specs_timing(const struct options *options, const struct system *system);

int specs_read_system(const struct options *options, struct system *out);

/* The same for a command that is about volumes. For the system's own, it reads each initramfs. */
int specs_read_boot(const struct options *options, struct system *out);

/* With the policy, if there is one. */
int specs_goal(const struct options *options, const struct system *system, struct goal *out);

struct opener_claim specs_claim(const struct options *options);

/* The options that describe the opener, as a command repeats them. */
struct line specs_opener_options(const struct options *options, const struct root *root);
