// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/prompt.h"

#include <fcntl.h>
#include <strings.h>

#include "base/interrupt.h"
#include "cli/progress.h"
#include "kdf/libcryptsetup.h"

#define TERMINAL_BYTES_MAX 512

static int read_line(int fd, struct secret *line)
{
	size_t length = 0;

	while (length < TERMINAL_BYTES_MAX && (length == 0 || line->data[length - 1] != '\n')) {
		ssize_t count = read(fd, line->data + length, TERMINAL_BYTES_MAX - length);

		if (count < 0)
			return fail(-EINVAL, "cannot read from the terminal: %s", strerror(errno));
		if (count == 0)
			break;
		length += (size_t)count;
	}
	if (length == 0)
		return fail(-EINVAL, "no passphrase supplied");
	line->length = strnlen(line->data, length - (line->data[length - 1] == '\n'));
	return 0;
}

static int ask(const char *prompt, bool hidden, struct secret *out)
{
	CLEANUP(close_fd) int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
	int input = terminal < 0 ? STDIN_FILENO : terminal;
	int output = terminal < 0 ? STDERR_FILENO : terminal;
	struct termios before, during;
	int r = secret_allocate(out, TERMINAL_BYTES_MAX);

	if (r < 0)
		return r;
	if (tcgetattr(input, &before) < 0)
		return fail(-EINVAL, "cannot use the terminal: %s", strerror(errno));
	during = before;
	during.c_lflag &= hidden ? ~(tcflag_t)ECHO : ~(tcflag_t)0;
	progress_pause();
	interrupt_set_terminal(input, &before);
	/* Flushing drops what was typed ahead: it was echoed, or would answer an unseen question.
	 */
	tcsetattr(input, TCSAFLUSH, &during);
	dprintf(output, "%s", text_printable(prompt).text);
	r = read_line(input, out);
	tcsetattr(input, TCSAFLUSH, &before);
	interrupt_set_terminal(-1, NULL);
	if (hidden || r < 0)
		dprintf(output, "\n");
	return r;
}

static int ask_passphrase(const char *prompt, bool new, struct secret *out)
{
	CLEANUP(secret_free) struct secret again = { 0 };
	int r = ask(prompt, true, out);

	if (r < 0 || !new)
		return r;
	r = ask("Verify passphrase: ", true, &again);
	if (r == 0 &&
	    (again.length != out->length || memcmp(again.data, out->data, out->length) != 0))
		return fail(-EPERM, "the passphrases do not match");
	return r;
}

static int read_key(const struct key_source *source, const char *path, struct secret *out)
{
	char *key = NULL;
	size_t length = 0;
	int r;

	if (path && access(path, R_OK) < 0)
		return fail(-EINVAL, "cannot read the key file %s: %s", path, strerror(errno));
	r = crypt_keyfile_device_read(NULL, path, &key, &length, option_or(source->offset, 0),
				      (size_t)option_or(source->size, 0),
				      source->path ? 0 : CRYPT_KEYFILE_STOP_EOL);
	if (r == -EPIPE && !path)
		return fail(-EINVAL, "no passphrase supplied: %s", libcryptsetup_error(r).text);
	if (r < 0)
		return fail(-EINVAL, "cannot read the key from %s: %s", path ?: "standard input",
			    libcryptsetup_error(r).text);
	r = secret_allocate(out, length);
	if (r == 0)
		memcpy(out->data, key, length);
	crypt_safe_free(key);
	return r;
}

int prompt_passphrase(const struct key_source *source, const char *prompt, bool new,
		      struct secret *out)
{
	bool from_stdin = !source->path || text_equal(source->path, "-");

	if (!from_stdin || !isatty(STDIN_FILENO))
		return read_key(source, from_stdin ? NULL : source->path, out);
	if (option_or(source->offset, 0))
		return fail(-EINVAL, "a key file offset cannot apply to a terminal");
	return ask_passphrase(prompt, new, out);
}

bool prompt_is_possible(const struct options *options)
{
	return !options->batch_mode && isatty(STDIN_FILENO);
}

int prompt_confirm(const char *question)
{
	CLEANUP(secret_free) struct secret answer = { 0 };
	char word[8] = "";

	if (ask(line_printf("%s [y/N] ", question).text, false, &answer) == 0 &&
	    sscanf(answer.data, "%7s", word) == 1 &&
	    (strcasecmp(word, "y") == 0 || strcasecmp(word, "yes") == 0))
		return 0;
	return fail(-EINVAL, "not confirmed; nothing was changed");
}
