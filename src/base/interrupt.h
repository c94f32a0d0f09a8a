// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <sys/types.h>
#include <termios.h>

#include "base/macros.h"

#define CHILDREN_MAX 256

/* What must happen when a signal ends kdfcal. The signal then takes its default effect. */

void interrupt_install(void);

/* Gives a new child the default signal handling. */
void interrupt_reset_in_child(void);

/* Delays those signals, so that output and the state below change together. Nests. */
void interrupt_hold(void);
void interrupt_release(void);

/* Children to kill and reap. Signals must be held. */
void interrupt_add_child(pid_t pid);
void interrupt_remove_child(pid_t pid);

/* Text to write to stdout, or NULL. It must outlive the call. */
void interrupt_set_last_words(const char *text);

/* Terminal modes to put back, also while stopped; `modes` is NULL for none. */
void interrupt_set_terminal(int fd, const struct termios *modes);

/* Sets a function that wipes secrets and is safe in a signal handler. */
void interrupt_set_wiper(void (*wipe)(void));

/*
 * From now on, a signal only shows `text` and is remembered, so that work can stop where it is safe
 * to. The text must outlive the call.
 */
void interrupt_defer(const char *text);
bool interrupt_is_pending(void);

/* Ends the process by the remembered signal, if there is one. */
void interrupt_deliver(void);
