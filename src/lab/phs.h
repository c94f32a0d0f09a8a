// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "kdf/kdf.h"

/* Libraries that export the Password Hashing Competition's PHS(), or PHSx() with threads. */

/* Makes a "phs:PATH" KDF from the registry runnable. Its library is loaded when it first runs. */
void phs_attach(struct kdf *kdf);

struct phs_facts {
	const struct kdf *kdf;
	bool takes_threads;
	uint64_t code_bytes;
};

/* Loads the library, so call it only in a child. Takes a struct phs_facts with `kdf` set. */
int phs_inspect(void *facts);
