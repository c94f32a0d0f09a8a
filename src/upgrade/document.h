// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "upgrade/state.h"

/* Writes the upgrade to stdout as JSON, or its results as CSV. */
void document_write_upgrade(struct upgrade *upgrade);
