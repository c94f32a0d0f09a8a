// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/secret.h"

/*
 * Reads a key by cryptsetup's rules. `path` is NULL for standard input, and a `size` of 0 is all of
 * the rest. With `one_line`, the key ends at the first line feed.
 */
int key_file_read(const char *path, uint64_t offset, uint64_t size, bool one_line,
		  struct secret *out);

/* The length of the LF, CRLF or CR that ends the key, as an editor or echo may have added it. */
size_t key_line_end_length(const struct secret *key);
