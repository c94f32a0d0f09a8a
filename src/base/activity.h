// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

/* Slow work announces itself here, so that whoever shows progress can follow it. */

struct activity_watcher {
	void (*expect)(double future_ms);
	void (*begin)(const char *text, double expected_ms);
	void (*end)(void);
};

/* Without a watcher, the functions below do nothing. The watcher must outlive the call. */
void activity_watch(const struct activity_watcher *watcher);

/* Sets how long the steps that have not begun will take in all. */
void activity_expect(double future_ms);

/* Begins one of those steps. */
void activity_begin(const char *text, double expected_ms);

/* Ends the current step, before a result or a question is shown. */
void activity_end(void);
