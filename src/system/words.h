// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/text.h"

/* Splitting the system's files into words. A word that does not fit its buffer is cut. */

/* No kernel takes a longer command line. */
#define CMDLINE_BYTES_MAX 8192

/* A word of a script, which may hold a whole kernel command line. Cut, it is past that limit. */
struct long_word {
	char text[2 * CMDLINE_BYTES_MAX];
};

/* Appends a space and the text. */
void words_append(struct long_word *word, const char *text);

/* The same on a line of its own, so that a comment before it ends. NULL adds nothing. */
void words_append_lines(struct long_word *word, const char *text);

/* The length of the first line, with its LF, CR LF or CR. */
size_t words_line_length(const char *text);

/* A table such as crypttab or fstab: fields between blanks, with escapes, and comments. */
struct table_reader {
	const char *rest; /* NULL for a missing file */
	size_t line_number;
};

#define TABLE_FIELDS_MAX 4

struct table_line {
	struct line fields[TABLE_FIELDS_MAX]; /* with their escapes; "" for one that is missing */
	bool too_long;
};

/* Reads the next line that has a field. Returns false at the end. */
bool words_next_table_line(struct table_reader *reader, struct table_line *out);

/* Decodes \040 and \x20. Any other backslash stands for the character after it. */
struct line words_unescape(const char *text);

/* The same up to an `end` that has no backslash, to which it moves `rest`. */
struct line words_unescape_until(const char **rest, char end);

/* Takes the next item of a list with commas, and decodes it. Returns false at the end. */
bool words_next_option(const char **rest, struct line *out);

/*
 * Takes the next word of a command in a shell's or GRUB's script, without its quotes. Variables
 * stay as they are written. At the end of the command, it moves to the next and returns false.
 */
bool words_next_in_command(const char **rest, struct long_word *out);

/* Takes the next parameter of a kernel command line. Returns false at the end. */
bool words_next_parameter(const char **rest, struct line *out);

/* The value if `word` is `name=value`, or else NULL. */
const char *words_value_of(const char *word, const char *name);

/* The same, and also for `name+=value`. */
const char *words_assigned_to(const char *word, const char *name);

/* `patterns` are a shell's, between spaces. One without a first slash is for the path's end. */
bool words_match_path(const char *path, const char *patterns);

/* Whether it says yes, as in 1, y, yes, true or on. */
bool words_is_yes(const char *word);
