// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/failure.h"

/* Flushes stdout. Once a write has failed, every call fails with the cause of that. */
int output_flush(void);

/* The same, for a caller that leaves any failure to main(). */
void output_push(void);
