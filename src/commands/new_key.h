// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "plan/plan.h"

/* Asks for the old and the new key, and gives each volume that the old one opens its change. */
int new_key_find(struct plan *plan);
