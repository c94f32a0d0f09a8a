// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "kdf/kdf.h"

/* The inputs and the output of one derivation. */
struct vector {
	struct label kdf; /* "" in the competition's files, which leave it to the file's name */
	struct kdf_cost cost;
	struct kdf_data data; /* its output is the expected one */
};

#define VECTORS_VERSION 1
#define VECTORS_MIB_MAX 16

/* Returns 1 for a vector, 0 for a blank line or a comment, or a failure. It changes `line`. */
int vector_parse(char *line, struct vector *out);

void vector_print_header(FILE *out);
void vector_print(FILE *out, const struct vector *vector);

/* Returns the length, or -EINVAL. */
int vector_parse_hex(const char *text, uint8_t *bytes, size_t size);

/* Derives in a child, and replaces the vector's output. m_cost, not memory_kib, sets the memory. */
int vector_derive(const struct kdf *kdf, struct vector *vector, uint64_t room_kib);

/* Returns 0 if `kdf` gives the vector's output. */
int vector_check(const struct kdf *kdf, const struct vector *vector, uint64_t room_kib);
