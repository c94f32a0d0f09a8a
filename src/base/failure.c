// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/failure.h"

#include <stdarg.h>
#include <string.h>

static char recorded[MESSAGE_MAX];

void failure_record(const char *format, ...)
{
	char message[MESSAGE_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	memcpy(recorded, message, strlen(message) + 1);
}

const char *failure_message(void)
{
	return recorded;
}
