// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/failure.h"

#include <stdarg.h>

static struct failure latest;

/* The arguments may point into the latest message, so this works on a copy. */
static void record(const char *first, const char *between, const char *last)
{
	char message[MESSAGE_MAX] = "";
	const char *parts[] = { first, between, last };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		strncat(message, parts[i], sizeof(message) - strlen(message) - 1);
	memcpy(latest.message, message, sizeof(latest.message));
}

void failure_record(enum failure_place place, const char *format, ...)
{
	char text[MESSAGE_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (place == FAILURE_ALONE)
		failure_name_option(NULL);
	if (place == FAILURE_ALONE)
		record(text, "", "");
	else if (place == FAILURE_BEFORE)
		record(text, ": ", latest.message);
	else if (*latest.message && latest.message[strlen(latest.message) - 1] == '.')
		record(latest.message, " ", text);
	else
		record(latest.message, ". ", text);
}

void failure_name_option(const char *option)
{
	snprintf(latest.option, sizeof(latest.option), "%s", option ?: "");
}

int failure_blame(const char *option, int code)
{
	if (code == -EINVAL)
		failure_name_option(option);
	return code;
}

struct failure failure_latest(int code)
{
	latest.code = code;
	return latest;
}

int failure_keep(struct failure *kept, int code)
{
	if (code < 0 && !kept->code)
		*kept = failure_latest(code);
	return code;
}

int failure_raise(const struct failure *kept)
{
	if (kept->code)
		latest = *kept;
	return kept->code;
}

const char *failure_message(void)
{
	return latest.message;
}

const char *failure_id(int code)
{
	static const struct {
		int code;
		const char *id;
	} ids[] = {
		{ -EINVAL, "usage" },     { -ECANCELED, "refused" },  { -EPERM, "wrong-key" },
		{ -ENOMEM, "no-memory" }, { -ENODEV, "device" },      { -EIO, "device" },
		{ -EBUSY, "busy" },       { -ERANGE, "unreachable" }, { -EAGAIN, "disturbed" },
		{ -EUCLEAN, "findings" }, { -EBADMSG, "findings" },
	};

	FOR_EACH (row, ids, ARRAY_SIZE(ids))
		if (row->code == code)
			return row->id;
	return "failed";
}
