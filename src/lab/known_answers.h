// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "lab/vector.h"

/* Published answers. Returns where the one at `index` comes from, or NULL past the last. */
const char *known_answer_at(size_t index, struct vector *out);

/* Inputs that suit every implementation of the KDF, without an output. False past the last. */
bool known_answer_input_at(const struct kdf *kdf, size_t index, struct vector *out);
