// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/activity.h"

static const struct activity_watcher *watching;

void activity_watch(const struct activity_watcher *watcher)
{
	watching = watcher;
}

void activity_expect(double future_ms)
{
	if (watching)
		watching->expect(future_ms);
}

void activity_begin(const char *text, double expected_ms)
{
	if (watching)
		watching->begin(text, expected_ms);
}

void activity_end(void)
{
	if (watching)
		watching->end();
}
