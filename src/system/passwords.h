// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "kdf/kdf.h"
#include "system/root.h"

/* Refuses a method in login.defs for which the system's tools would fall back to DES. */
int passwords_check_method(const struct root *root, enum kdf_family family);
