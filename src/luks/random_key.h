// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/secret.h"

/*
 * Why a key cannot pass for a random one, as a clause; or NULL. No test can prove that a key is
 * random, so this only keeps out what is plainly not.
 */
const char *random_key_doubt(const struct secret *key);
