// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "report/formats.h"

/* What goes to stderr beside a report. */

/* Says what makes this machine's timings differ from a boot's, and what could not be checked. */
void notice_machine(const struct machine *machine);

/* Names the chief cause of a disturbance, and its remedy. JSON has all of the causes. */
void notice_disturbance(const struct report *report, unsigned int disturbance);

/* Says what the times mean, and what GRUB can open. */
void notice_opener(const struct report *report, bool uses_argon2);

/* Says what could not be read of a system. The second also says how that opens a volume. */
void notice_system(const struct system *system, bool names_volume);
void notice_boot(const struct system *system, const struct volume_boot *boot);

/*
 * Says what gave way, whether a single answer is weak and, unless a table has that in footnotes,
 * why a cell could not be timed. Then what the times mean, and what has disturbed them.
 */
void notice_results(const struct report *report, bool has_footnotes);
