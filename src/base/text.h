// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/failure.h"

/* Strings returned by value. `f().text` lasts until the end of the full expression. */
struct label {
	char text[64];
};

struct line {
	char text[MESSAGE_MAX];
};

struct label label_printf(const char *format, ...) PRINTF_LIKE(1, 2);
struct line line_printf(const char *format, ...) PRINTF_LIKE(1, 2);
void line_append(struct line *line, const char *format, ...) PRINTF_LIKE(2, 3);

/* For a library's string, which may be NULL. That gives "". */
struct label label_of(const char *text);

/* A path is never cut: one that would fill a line fails with -EINVAL, and leaves "" in `out`. */
int path_printf(struct line *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* Whether the path is that directory, or lies in it. Neither has a link or a final slash. */
bool path_lies_in(const char *path, const char *directory);

/* Copies into an array, truncating. */
#define TEXT_COPY(array, source) text_copy(array, sizeof(array), source)
void text_copy(char *buffer, size_t size, const char *source);

static inline bool text_equal(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* What follows the prefix, or all of a text that lacks it. */
const char *text_without(const char *text, const char *prefix);

/* Whether the word, up to any '=', is one of `names`, which has a space on both sides of each. */
bool text_is_among(const char *word, const char *names);

/* Both texts, with `between` only if neither is empty. */
struct line text_join(const char *first, const char *between, const char *last);

/* The ending of a noun for that many things. */
static inline const char *text_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* Adds an item to a list whose items stand between commas. */
void line_add_item(struct line *list, const char *item);

/* The text with a full stop at its end, unless it is empty or a question. */
struct line text_sentence(const char *text);

/* Returns the length of the UTF-8 character at `text`, or 0 if there is no valid one. */
size_t text_decode(const char *text, uint32_t *out_character);

/* Whether a terminal would act on the character instead of showing it. */
bool text_is_control(uint32_t character);

/* Spells control characters and invalid bytes as \xNN. */
struct line text_printable(const char *text);

/* One word for a POSIX shell, quoted only if it needs to be. */
struct line text_shell_word(const char *text);

/* The same, in characters that stay as they are when the word is shown and pasted. */
struct line text_pasteable_word(const char *text);
