// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/macros.h"

#define MESSAGE_MAX 1024

/*
 * A function that fails records why and returns one of these codes, never a raw errno. Whoever
 * handles the failure reads the message; main() prints it and maps the code to an exit status.
 *
 *   -EINVAL     wrong use, or a bad file       -ERANGE   the target is unreachable
 *   -ECANCELED  a guard or the user refused    -EAGAIN   the machine is too disturbed
 *   -EPERM      wrong passphrase               -EUCLEAN  an audit has findings
 *   -ENOMEM     not enough memory              -EBADMSG  a plugin's audit has found an error
 *   -ENODEV     unsuitable device or keyslot   -EDOM     the KDF rejected its input, or crashed
 *   -EIO        the device failed              -ETIME    a run passed its deadline
 *   -EBUSY      another writer                 -EINTR    a deferred signal stopped a write
 *                                              -ENOSYS   the system failed in another way
 */
#define fail(code, ...) (failure_record(FAILURE_ALONE, __VA_ARGS__), (code))
/* A failure that the option, such as "--allow-weak", would lift. The option may be NULL. */
#define fail_without(option, code, ...) \
	(failure_record(FAILURE_ALONE, __VA_ARGS__), failure_name_option(option), (code))
#define fail_no_memory() fail(-ENOMEM, "out of memory")

/* The latest failure again, after "CONTEXT: ". */
#define fail_in(code, ...) (failure_record(FAILURE_BEFORE, __VA_ARGS__), (code))
/* The latest failure again, and then a further sentence. */
#define fail_and(code, ...) (failure_record(FAILURE_AFTER, __VA_ARGS__), (code))

enum failure_place {
	FAILURE_ALONE,
	FAILURE_BEFORE,
	FAILURE_AFTER,
};

void failure_record(enum failure_place place, const char *format, ...) PRINTF_LIKE(2, 3);

/* Names the option that would lift the latest failure. fail_in() and fail_and() keep it. */
void failure_name_option(const char *option);

/* The same if `code` is that of a bad value or file, which the option gave. Returns `code`. */
int failure_blame(const char *option, int code);

/* For showing the latest failure at once. */
const char *failure_message(void);

/* A failure that outlasts later ones. Its code is 0 for none. */
struct failure {
	int code;
	char message[MESSAGE_MAX];
	char option[32]; /* that would lift it, or "" */
};

/* The latest failure, whose code the caller has. */
struct failure failure_latest(int code);

/* What JSON calls that kind of failure. */
const char *failure_id(int code);

/* Keeps the latest failure, unless `code` is no failure or `kept` has one. Returns `code`. */
int failure_keep(struct failure *kept, int code);

/* Makes a kept failure the latest again, and returns its code. */
int failure_raise(const struct failure *kept);
