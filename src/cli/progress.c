// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/progress.h"

#include "base/activity.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/message.h"
#include "base/units.h"
#include "measure/child.h"

static struct {
	bool on_terminal, as_json;
	struct line step;
	int64_t steps;
	double start_ms, step_end_ms, future_ms;
} progress;

static double remaining_ms(void)
{
	return progress.future_ms + fmax(progress.step_end_ms - now_ms(), 0);
}

static void draw(void)
{
	double left_ms = 1e3 * ceil(remaining_ms() / 1e3);
	struct line status = progress.step;

	if (!progress.on_terminal || !*progress.step.text)
		return;
	/* Past the estimate there is no figure worth showing. */
	if (left_ms > 0)
		line_append(&status, ": about %s left", format_time(left_ms).text);
	message_status(status.text);
}

static json_object *new_event(const char *kind, const char *text)
{
	json_object *event = json_object_new_object();

	json_set_text(event, "event", kind);
	json_set_text(event, "message", text);
	return event;
}

/* Releases the event too. */
static void send_event(json_object *event)
{
	json_print(stderr, event, false);
	fputc('\n', stderr);
	json_object_put(event);
}

static void send_notice(const char *text)
{
	send_event(new_event("notice", text));
}

static void send_error(const struct failure *failure)
{
	json_object *event = new_event("error", failure->message);

	json_add_failure(event, failure);
	send_event(event);
}

static void send_step(const char *text)
{
	json_object *event = new_event("step", text);

	json_set_count(event, "step", ++progress.steps);
	json_set_number(event, "elapsed_ms", round(now_ms() - progress.start_ms));
	json_set_number(event, "remaining_ms", round(remaining_ms()));
	send_event(event);
}

static void expect(double future_ms)
{
	progress.future_ms = future_ms;
}

static void begin_step(const char *text, double expected_ms)
{
	progress.step = line_printf("%s", text);
	progress.future_ms = fmax(progress.future_ms - expected_ms, 0);
	progress.step_end_ms = now_ms() + expected_ms;
	if (progress.as_json)
		send_step(progress.step.text);
	draw();
}

static void end_step(void)
{
	*progress.step.text = '\0';
	message_clear_status();
}

void progress_configure(const struct options *options)
{
	static const struct activity_watcher watcher = { expect, begin_step, end_step };
	static const struct message_sink as_events = { send_notice, send_error };

	activity_watch(&watcher);
	progress.as_json = options->progress_json;
	progress.on_terminal =
		!options->no_progress && !options->progress_json && isatty(STDERR_FILENO);
	progress.start_ms = now_ms();
	child_set_waiting_hook(draw);
	if (progress.as_json) {
		/* A reader gets each event in one piece. */
		setvbuf(stderr, NULL, _IOLBF, 0);
		message_redirect(&as_events);
	}
}
