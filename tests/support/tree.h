// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/text.h"

/* Scratch directories of small files. These abort if the file system fails. */

/* Pairs of a path and its content, ended by NULL. A content of "-> TARGET" makes a link. */
#define TREE_OF(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct line tree_make(const char *const *files);
void tree_add(const struct line *root, const char *const *files);
void tree_remove(const struct line *root);
