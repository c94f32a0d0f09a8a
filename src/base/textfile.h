// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/failure.h"

/*
 * Reads a whole text file of at most `limit_mib`, however an editor saved it: without its byte
 * order mark, and with UTF-16 turned into UTF-8. The caller frees `out_text`.
 */
int textfile_read(const char *path, size_t limit_mib, char **out_text);

/* Whether the start of a file is mostly text, or has the mark of UTF-16. */
bool textfile_looks_like_text(const char *bytes, size_t length);

/* What textfile_read() does, for bytes in memory. */
int textfile_decode(const char *bytes, size_t length, char **out_text);
