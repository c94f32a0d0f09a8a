// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "system/parameters.h"

/* The programs that open volumes in an initramfs, and that kdfcal understands. */

/* What a file is to a program. */
enum role {
	ROLE_PROGRAM,    /* by which it is known in an image */
	ROLE_TABLE,      /* a crypttab */
	ROLE_CMDLINE,    /* more kernel parameters */
	ROLE_KEY,        /* which it takes although no line names it */
	ROLE_SEALED_KEY, /* the same, but only the machine can read it */
	ROLE_NESTED,     /* a file system that holds the rest of the image */
	ROLE_NONE,
};

struct program {
	const char *name;
	const char *files[ROLE_NONE]; /* patterns for words_match_path(), or NULL */
	const char *parameters;       /* of the kernel, as a list for text_is_among() */
	parameter_reader *read;       /* for each of those */
	const char *options;          /* of a volume, as such a list */
	const char *keymap_steps;     /* that put the system's keymap into its image, or NULL */
	bool needs_line;              /* it opens only what a table or a parameter names */
	bool runs_later;              /* the booted system has it too, with the same files */
	bool doubles_memory;          /* at a second try of Argon2 */
};

/* NULL past the last. A set of programs has a bit for each index. */
const struct program *program_at(size_t index);

/* `out_program` may be NULL. It gets the bit of the program that has such a file. */
enum role programs_role_of(const char *path, uint32_t *out_program);

/* The first program that has this kernel parameter, or NULL. */
const struct program *programs_with_parameter(const char *word);

/* The first of a volume's options that all of these programs lack, or "". */
struct label programs_lack_option(uint32_t set, const char *options);
