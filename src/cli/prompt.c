// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/prompt.h"

#include <fcntl.h>

#include "base/activity.h"
#include "base/interrupt.h"
#include "base/wrap.h"
#include "luks/key_file.h"

#define QUESTION_TRIES 3

/* While `hidden`, echo is off and `modes` are the ones to put back. */
static struct {
	int input, output;
	bool hidden;
	struct termios modes;
} terminal = { .input = -1 };

static int read_line(int fd, struct secret *line)
{
	size_t length = 0;

	while (length < TERMINAL_BYTES_MAX && (length == 0 || line->data[length - 1] != '\n')) {
		ssize_t count = read(fd, line->data + length, TERMINAL_BYTES_MAX - length);

		if (count < 0)
			return fail(-ENOSYS, "cannot read from the terminal: %s", strerror(errno));
		if (count == 0)
			break;
		length += (size_t)count;
	}
	if (length == 0)
		return fail(-EINVAL, "no passphrase supplied");
	line->length = strnlen(line->data, length - (line->data[length - 1] == '\n'));
	return 0;
}

static void open_terminal(void)
{
	if (terminal.input < 0)
		terminal.input = terminal.output = open("/dev/tty", O_RDWR | O_CLOEXEC);
	if (terminal.input < 0) {
		terminal.input = STDIN_FILENO;
		terminal.output = STDERR_FILENO;
	}
	activity_end();
}

static int hide_input(void)
{
	struct termios silent;

	if (terminal.hidden)
		return 0;
	if (tcgetattr(terminal.input, &terminal.modes) < 0)
		return fail(-ENOSYS, "cannot use the terminal: %s", strerror(errno));
	silent = terminal.modes;
	silent.c_lflag &= ~(tcflag_t)ECHO;
	interrupt_set_terminal(terminal.input, &terminal.modes);
	/* What was typed before now has been echoed, so it is dropped. */
	tcsetattr(terminal.input, TCSAFLUSH, &silent);
	terminal.hidden = true;
	return 0;
}

void prompt_restore_echo(void)
{
	if (!terminal.hidden)
		return;
	/* A passphrase that was typed ahead and never read must not reach the shell. */
	tcsetattr(terminal.input, TCSAFLUSH, &terminal.modes);
	interrupt_set_terminal(-1, NULL);
	terminal.hidden = false;
}

static int ask_hidden(const char *prompt, struct secret *out)
{
	int r = secret_allocate(out, TERMINAL_BYTES_MAX);

	open_terminal();
	if (r == 0)
		r = hide_input();
	if (r < 0)
		return r;
	dprintf(terminal.output, "%s", text_printable(prompt).text);
	r = read_line(terminal.input, out);
	dprintf(terminal.output, "\n");
	return r;
}

static bool is_stdin(const struct key_source *source)
{
	return !source->path || text_equal(source->path, "-");
}

bool prompt_is_typed(const struct key_source *source)
{
	return is_stdin(source) && isatty(STDIN_FILENO);
}

/* A line is read to its end whatever part of it counts, or the rest would be the next key. */
static int read_untyped(const struct key_source *source, struct secret *out)
{
	uint64_t offset = value_or(source->offset, 0), size = value_or(source->size, 0);
	int r;

	if (source->path)
		return key_file_read(is_stdin(source) ? NULL : source->path, offset, size, false,
				     out);
	r = key_file_read(NULL, offset, 0, true, out);
	if (r == 0 && size > out->length)
		return fail(-EINVAL, "the line of standard input has fewer than %llu bytes",
			    (unsigned long long)size);
	if (r == 0 && size)
		out->length = (size_t)size;
	return r;
}

int prompt_passphrase(const struct key_source *source, const char *prompt, bool new,
		      struct secret *out)
{
	CLEANUP(secret_free) struct secret again = { 0 };
	uint64_t offset = value_or(source->offset, 0);
	int r;

	if (!prompt_is_typed(source)) {
		r = read_untyped(source, out);
		if (r < 0 && new && !source->path)
			r = fail_in(r, "the new passphrase");
		return failure_blame(new ? "--new-keyfile" : "--key-file", r);
	}
	if (offset)
		return fail(-EINVAL, "a key file offset cannot apply to a terminal");
	r = ask_hidden(prompt, out);
	if (r < 0 || !new)
		return r;
	r = ask_hidden("Verify passphrase: ", &again);
	if (r == 0 && !secret_equal(&again, out))
		return fail(-EPERM, "the passphrases do not match");
	return r;
}

enum answer {
	ANSWER_NO,
	ANSWER_YES,
	ANSWER_UNCLEAR,
	ANSWER_NONE,
};

static void show_question(const char *question)
{
	CLEANUP(free_pointer) char *text = NULL;
	size_t length = 0;
	FILE *out = open_memstream(&text, &length);

	if (out)
		wrap_continue(out, 0, 0, question);
	dprintf(terminal.output, "%s ", out && fclose(out) == 0 ? text : question);
}

static enum answer read_answer(const char *question, const char *choices)
{
	/* Somebody may type a passphrase here by mistake. */
	CLEANUP(secret_free) struct secret line = { 0 };
	const char *word;
	size_t length;

	open_terminal();
	prompt_restore_echo();
	/* What was typed ahead would answer a question that nobody has seen. */
	tcflush(terminal.input, TCIFLUSH);
	show_question(line_printf("%s %s", question, choices).text);
	if (secret_allocate(&line, TERMINAL_BYTES_MAX) < 0 ||
	    read_line(terminal.input, &line) < 0) {
		dprintf(terminal.output, "\n");
		return ANSWER_NONE;
	}
	word = line.data + strspn(line.data, " \t");
	length = strcspn(word, " \t\r\n");
	if ((length == 1 || length == 3) && strncasecmp(word, "yes", length) == 0)
		return ANSWER_YES;
	if (length && length <= 2 && strncasecmp(word, "no", length) == 0)
		return ANSWER_NO;
	return ANSWER_UNCLEAR;
}

int prompt_ask(const char *question)
{
	enum answer answer = read_answer(question, "[y/n]");

	for (int try = 1; answer == ANSWER_UNCLEAR && try < QUESTION_TRIES; try++)
		answer = read_answer("Please answer yes or no.", "[y/n]");
	if (answer == ANSWER_UNCLEAR || answer == ANSWER_NONE)
		return fail(-ECANCELED, "not answered; nothing was changed");
	return answer == ANSWER_YES;
}

int prompt_confirm(const char *question)
{
	open_terminal();
	dprintf(terminal.output, "\n");
	if (read_answer(question, "[y/N]") == ANSWER_YES)
		return 0;
	return fail(-ECANCELED, "not confirmed; nothing was changed");
}
