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

/* Reads the bytes as each text file of a system: a crypttab, a grub.cfg and the others. */
void fuzz_system(const uint8_t *bytes, size_t length);

/* Reads the bytes as an EFI program, and as the list of modules in an image of GRUB. */
void fuzz_image(const uint8_t *bytes, size_t length);

/* Reads the bytes as an initramfs. */
void fuzz_archive(const uint8_t *bytes, size_t length);
