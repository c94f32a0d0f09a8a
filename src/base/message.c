// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/message.h"

#include <signal.h>
#include <stdarg.h>
#include <sys/ioctl.h>

#include "base/wrap.h"

static volatile sig_atomic_t status_width;
static const struct message_sink *redirected;

static bool wants_colour(void)
{
	const char *no_colour = getenv("NO_COLOR");
	const char *terminal = getenv("TERM");

	return isatty(STDERR_FILENO) && !(no_colour && *no_colour) && terminal &&
	       !text_equal(terminal, "dumb");
}

static void print_message(const char *colour, const char *text)
{
	message_clear_status();
	if (wants_colour())
		fprintf(stderr, "\033[%smkdfcal:\033[0m ", colour);
	else
		fputs("kdfcal: ", stderr);
	wrap_continue(stderr, strlen("kdfcal: "), strlen("kdfcal: "), text);
	fputc('\n', stderr);
}

void notice(const char *format, ...)
{
	char text[MESSAGE_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (redirected)
		redirected->notice(text);
	else
		print_message("1", text);
}

void message_error(const struct failure *failure)
{
	if (redirected)
		redirected->error(failure);
	else
		print_message("1;31", failure->message);
}

void message_block(const char *text)
{
	if (redirected) {
		redirected->notice(text);
		return;
	}
	message_clear_status();
	fputs(text, stderr);
}

void message_from_handler(const char *text)
{
	char line[256] = "kdfcal: ";

	if (redirected)
		return;
	message_clear_status();
	text_copy(line + strlen(line), sizeof(line) - strlen(line) - 1, text);
	line[strlen(line)] = '\n';
	if (write(STDERR_FILENO, line, strlen(line)) < 0)
		status_width = 0;
}

void message_status(const char *text)
{
	struct line line = text_printable(text);
	struct winsize window = { 0 };
	int columns = WRAP_COLUMNS - 1;

	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 1)
		columns = window.ws_col - 1;
	/* Padding instead of an erase sequence also works on dumb terminals. */
	status_width = MIN(MAX((int)strlen(line.text), status_width), MIN(columns, 200));
	fprintf(stderr, "\r%-*.*s", (int)status_width, (int)status_width, line.text);
}

void message_clear_status(void)
{
	char blank[256];
	size_t width = (size_t)status_width;

	if (width == 0)
		return;
	memset(blank, ' ', sizeof(blank));
	blank[0] = blank[width + 1] = '\r';
	if (write(STDERR_FILENO, blank, width + 2) >= 0)
		status_width = 0;
}

void message_redirect(const struct message_sink *sink)
{
	redirected = sink;
}

static int first_errno;

void output_push(void)
{
	if (fflush(stdout) != 0 && !first_errno)
		first_errno = errno;
}

int output_flush(void)
{
	output_push();
	if (!ferror(stdout))
		return 0;
	if (!first_errno)
		return fail(-ENOSYS, "cannot write to standard output");
	return fail(-ENOSYS, "cannot write to standard output: %s", strerror(first_errno));
}
