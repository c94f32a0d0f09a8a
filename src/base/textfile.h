// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/failure.h"

/*
 * Reads a whole text file of at most `limit_mib`, however an editor saved it: without its byte
 * order mark, and with UTF-16 turned into ASCII and \uXXXX escapes. The caller frees `out_text`.
 */
int textfile_read(const char *path, size_t limit_mib, char **out_text);

/* The same for bytes in memory. */
int textfile_decode(const char *bytes, size_t length, char **out_text);
