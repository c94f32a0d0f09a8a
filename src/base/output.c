// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/output.h"

#include <string.h>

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
	return fail(-EINVAL, "cannot write to standard output%s%s", first_errno ? ": " : "",
		    first_errno ? strerror(first_errno) : "");
}
