// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>

#include "base/interrupt.h"
#include "base/message.h"
#include "cli/commands.h"
#include "cli/help.h"
#include "cli/parse.h"
#include "cli/progress.h"
#include "config.h"
#include "kdf/libcryptsetup.h"

static int exit_status(int r)
{
	static const int failures[] = { [2] = -EPERM,  [3] = -ENOMEM, [4] = -ENODEV, [5] = -EBUSY,
					[6] = -ERANGE, [7] = -EAGAIN, [8] = -EUCLEAN };

	if (r == -EIO)
		r = -ENODEV;
	for (int status = 2; r < 0 && status < (int)ARRAY_SIZE(failures); status++)
		if (failures[status] == r)
			return status;
	return r < 0 ? 1 : 0;
}

static enum plugin_status plugin_status(int r)
{
	if (r == -EUCLEAN || r == -EBADMSG)
		return r == -EUCLEAN ? PLUGIN_WARNING : PLUGIN_CRITICAL;
	return r < 0 ? PLUGIN_UNKNOWN : PLUGIN_OK;
}

/* Otherwise a device could be opened as stdout, and a report written over its header. */
static void occupy_closed_streams(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/", O_RDONLY) < 0)
			abort();
}

static int run(const struct options *options)
{
	if (options->help) {
		help_print(options->command);
		return 0;
	}
	if (options->version) {
		puts("kdfcal " KDFCAL_VERSION);
		return 0;
	}
	libcryptsetup_capture_log();
	return options->command->run(options);
}

static void say_outcome(const struct format *format, const struct failure *failure)
{
	format_end(format, failure);
	output_push();
	/* A plugin's output says it all, and some monitors put stderr ahead of that. */
	if (failure->code && !format->exits_as_plugin)
		message_error(failure);
}

int main(int argc, char **argv)
{
	CLEANUP(options_free) struct options options = { 0 };
	struct failure failure;
	int r;

	occupy_closed_streams();
	r = options_parse(argc, argv, &options);
	format_begin(options.format);
	interrupt_install();
	progress_configure(&options);
	if (r == 0)
		r = run(&options);

	interrupt_hold();
	message_clear_status();
	failure = failure_latest(r);
	say_outcome(options.format, &failure);
	failure = failure_latest(output_flush());
	if (failure.code) {
		message_error(&failure);
		r = r < 0 && r != -EUCLEAN && r != -EBADMSG ? r : failure.code;
	}
	interrupt_deliver();
	return options.format->exits_as_plugin ? (int)plugin_status(r) : exit_status(r);
}
