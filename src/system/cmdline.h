// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "system/parameters.h"

/* Whether cmdline_parse() does anything with this parameter. */
bool cmdline_reads(const char *word);

/* Reads the parameters of the programs in programs.c, and those for kdump, FIPS and the keymap. */
void cmdline_parse(const struct cmdline_reader *reader, const char *origin, const char *text);

/* The same for the running kernel's, if that is the system's. */
void cmdline_read_running(const struct cmdline_reader *reader);

/* The same for the files in /etc that the next boot's is made from. */
void cmdline_read_files(const struct cmdline_reader *reader);
