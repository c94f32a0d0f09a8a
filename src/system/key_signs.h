// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/secret.h"
#include "system/volumes.h"

/* Whether a file that nothing names is worth a derivation. Any bytes at all can be a key. */

bool key_signs_in_name(const char *path);

/* Whether it is no program, no settings, and no key or certificate of a public-key system. */
bool key_signs_in_content(const struct secret *bytes);

/* Both. Many things are called *.key, so such a file has to look random, or have a
 * path that speaks of volumes. */
bool key_signs_in_file(const struct named_volumes *volumes, const char *path,
		       const struct secret *bytes);

/* NAME for a path that ends in NAME.key, and otherwise "". */
struct line key_signs_stem(const char *path);
