// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/progress.h"

#include <math.h>

#include "base/clock.h"
#include "base/message.h"
#include "measure/child.h"

static struct {
	bool on_terminal;
	struct line step;
	double step_end_ms, future_ms;
} progress;

static double remaining_ms(void)
{
	return progress.future_ms + fmax(progress.step_end_ms - now_ms(), 0);
}

static void draw(void)
{
	if (progress.on_terminal && *progress.step.text)
		message_status(
			line_printf("%s: about %s left", progress.step.text,
				    format_time(1e3 * fmax(ceil(remaining_ms() / 1e3), 1)).text)
				.text);
}

void progress_configure(const struct options *options)
{
	progress.on_terminal = !options->no_progress && isatty(STDERR_FILENO);
	child_set_waiting_hook(draw);
}

void progress_expect(double future_ms)
{
	progress.future_ms = future_ms;
}

void progress_step(const char *text, double expected_ms)
{
	progress.step = line_printf("%s", text);
	progress.future_ms = fmax(progress.future_ms - expected_ms, 0);
	progress_revise(expected_ms);
	draw();
}

void progress_revise(double left_ms)
{
	progress.step_end_ms = now_ms() + left_ms;
}

void progress_pause(void)
{
	*progress.step.text = '\0';
	message_clear_status();
}
