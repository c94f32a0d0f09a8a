// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/wrap.h"
#include "plan/plan.h"

#define PARAGRAPH(out, ...) wrap_print(out, "", __VA_ARGS__)
#define NOTE(out, ...) wrap_print(out, "  - ", __VA_ARGS__)

/* Keyslots that the user has picked are told of in full, and whole volumes in short. */
enum grouping {
	BY_KEYSLOT,
	BY_VOLUME,
};

/* What a volume's changes mean, beyond their table. */
void notes_write(FILE *out, const struct disk *disk, enum grouping grouping);
