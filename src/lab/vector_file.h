// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "lab/checks.h"

/* Outputs that were recorded on one machine or build, to be checked on another. */

int vector_file_check(struct checks *checks, const char *path);

/* Fails if the file exists. */
int vector_file_write(struct checks *checks, const char *path);
