// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "system/system.h"

/*
 * The boot entries in the places, newest first: their kernel command lines, and the archives that
 * they name. No loader's syntax is known. An entry is any line of text with the words of one.
 */

void entries_read_programs(const struct cmdline_reader *cmdline, struct system *system);
void entries_read_texts(const struct cmdline_reader *cmdline, struct system *system);

/* For the bytes of one file, which it changes. They have a zero after them. */
void entries_parse(const struct cmdline_reader *cmdline, struct system *system, const char *path,
		   char *bytes, size_t length);
