// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/failure.h"

/* Everything that kdfcal says on stderr, and the flush of stdout that keeps the two in order. Text
 * is made safe for a terminal on the way out. */

void notice(const char *format, ...) PRINTF_LIKE(1, 2);
void message_error(const struct failure *failure);

/* Shows whole lines as they are. The caller has made them safe for a terminal. */
void message_block(const char *text);

/* A short, constant notice from a signal handler. It is dropped if messages are redirected. */
void message_from_handler(const char *text);

/* Shows one line that the next message or status line replaces. For terminals only. */
void message_status(const char *text);

/* Removes the status line, if any. Safe in a signal handler. */
void message_clear_status(void);

struct message_sink {
	void (*notice)(const char *text);
	void (*error)(const struct failure *failure);
};

/* Sends messages to `sink` instead. It must outlive the call. */
void message_redirect(const struct message_sink *sink);

/* Flushes stdout. Once a write has failed, every call fails with the cause of that. */
int output_flush(void);

/* The same, for a caller that leaves any failure to main(). */
void output_push(void);
