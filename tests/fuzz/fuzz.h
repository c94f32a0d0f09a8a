// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/macros.h"

static inline void require(bool condition)
{
	if (!condition)
		abort();
}

/* Each takes any bytes, and aborts if a parser accepts something that breaks its contract. */
void fuzz_values(const uint8_t *bytes, size_t length);
void fuzz_policy(const uint8_t *bytes, size_t length);
void fuzz_saved(const uint8_t *bytes, size_t length);
void fuzz_vectors(const uint8_t *bytes, size_t length);

/* Resumes from the bytes as a plan token, in every state that a write passes through. */
void fuzz_plan(const uint8_t *bytes, size_t length);

/* Reads the bytes as a crypttab, a kernel command line, a grub.cfg and GRUB's defaults. */
void fuzz_system(const uint8_t *bytes, size_t length);
