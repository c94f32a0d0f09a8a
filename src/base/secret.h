// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/failure.h"

/*
 * Bytes that are locked in memory, left out of core dumps, absent from child processes and wiped
 * when freed or when a signal ends kdfcal. They have pages of their own, since crypt_safe_alloc()
 * memory survives a fork.
 */
struct secret {
	char *data;
	size_t length;
};

/* `length` zero bytes; `data` is set even for a length of 0. */
int secret_allocate(struct secret *secret, size_t length);
int secret_copy(struct secret *secret, const char *data, size_t length);
void secret_free(struct secret *secret);

bool secret_equal(const struct secret *a, const struct secret *b);

/* Stops core dumps and debuggers for the rest of the process's life. */
void secret_protect_process(void);
