// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/macros.h"

#define MESSAGE_MAX 1024

/*
 * A function that fails records why and returns one of these codes, never a raw errno. Whoever
 * handles the failure reads the message; main() prints it and maps the code to an exit status.
 *
 *   -EINVAL  wrong use, or anything else    -ERANGE   the target is unreachable
 *   -EPERM   wrong passphrase               -EAGAIN   the machine is too disturbed
 *   -ENOMEM  not enough memory              -EUCLEAN  an audit has findings
 *   -ENODEV  unsuitable device or keyslot   -EDOM     the KDF rejected its input, or crashed
 *   -EIO     the device failed              -ETIME    a run passed its deadline
 *   -EBUSY   another writer                 -EINTR    a deferred signal stopped a write
 *                                           -EBADMSG  a plugin's audit has found an error
 */
#define fail(code, ...) (failure_record(__VA_ARGS__), (code))
#define fail_no_memory() fail(-ENOMEM, "out of memory")

/* The arguments may include failure_message(), to add context to it. */
void failure_record(const char *format, ...) PRINTF_LIKE(1, 2);
const char *failure_message(void);
