// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/words.h"

#include <ctype.h>
#include <fnmatch.h>

/* The last one is the end-of-file mark of DOS editors. */
#define BLANKS " \t\v\f\x1a"
#define LINE_ENDS "\r\n"

static bool is_in(char character, const char *set)
{
	return character && strchr(set, character);
}

#define PUT(word, length, character) put((word)->text, sizeof((word)->text), length, character)

static void put(char *text, size_t size, size_t *length, char character)
{
	if (*length + 1 < size)
		text[(*length)++] = character;
	text[*length] = '\0';
}

void words_append(struct long_word *word, const char *text)
{
	size_t length = strlen(word->text);

	snprintf(word->text + length, sizeof(word->text) - length, " %s", text);
}

void words_append_lines(struct long_word *word, const char *text)
{
	size_t length = strlen(word->text);

	if (text)
		snprintf(word->text + length, sizeof(word->text) - length, "%s\n", text);
}

size_t words_line_length(const char *text)
{
	const char *end = text + strcspn(text, LINE_ENDS);

	return (size_t)(text_without(text_without(end, "\r"), "\n") - text);
}

/* Text that was pasted from a web page may have no-break spaces. */
static size_t blank_length(const char *text)
{
	return text_starts_with(text, "\xc2\xa0") ? 2 : is_in(*text, BLANKS);
}

static const char *after_blanks(const char *text)
{
	while (blank_length(text))
		text += blank_length(text);
	return text;
}

static size_t field_length(const char *text)
{
	const char *end = text;

	while (*end && !is_in(*end, LINE_ENDS) && !blank_length(end))
		end++;
	return (size_t)(end - text);
}

bool words_next_table_line(struct table_reader *reader, struct table_line *out)
{
	*out = (struct table_line){ 0 };
	while (reader->rest && *reader->rest) {
		const char *field = after_blanks(reader->rest);
		size_t count = 0;

		for (; count < TABLE_FIELDS_MAX && *field != '#' && field_length(field); count++) {
			size_t length = field_length(field);

			out->too_long |= length >= MESSAGE_MAX;
			out->fields[count] =
				line_printf("%.*s", (int)MIN(length, MESSAGE_MAX), field);
			field = after_blanks(field + length);
		}
		reader->rest = field + words_line_length(field);
		reader->line_number++;
		if (count)
			return true;
	}
	return false;
}

/* `text` follows a backslash. Returns how much of it the escape takes. */
static size_t decode_escape(const char *text, char *out)
{
	size_t octal = strspn(text, "01234567");

	if (octal >= 3) {
		/* Debian reads up to three digits after a 0, and others three in all. */
		octal = *text == '0' && octal > 3 && text[1] <= '3' ? 4 : 3;
		*out = (char)strtol(label_printf("%.*s", (int)octal, text).text, NULL, 8);
		return octal;
	}
	if (*text == 'x' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2])) {
		*out = (char)strtol(label_printf("%.2s", text + 1).text, NULL, 16);
		return 3;
	}
	*out = (char)(*text ?: '\\');
	return *text != '\0';
}

struct line words_unescape_until(const char **rest, char end)
{
	struct line word = { "" };
	size_t length = 0;

	while (**rest && **rest != end) {
		char character = *(*rest)++;

		if (character == '\\')
			*rest += decode_escape(*rest, &character);
		PUT(&word, &length, character);
	}
	return word;
}

struct line words_unescape(const char *text)
{
	return words_unescape_until(&text, '\0');
}

bool words_next_option(const char **rest, struct line *out)
{
	*rest += strspn(*rest, ",");
	if (!**rest)
		return false;
	*out = words_unescape_until(rest, ',');
	return true;
}

static bool is_continuation(const char *text)
{
	return *text == '\\' && is_in(text[1], LINE_ENDS);
}

bool words_next_in_command(const char **rest, struct long_word *out)
{
	const char *next = after_blanks(*rest);
	size_t length = 0;
	char quote = '\0';

	while (is_continuation(next))
		next = after_blanks(next + words_line_length(next));
	*out->text = '\0';
	if (!*next || is_in(*next, "#;&|" LINE_ENDS)) {
		*rest = next + (is_in(*next, ";&|") ? 1 : words_line_length(next));
		return false;
	}
	while (*next && (quote || (!blank_length(next) && !is_in(*next, ";&|" LINE_ENDS)))) {
		if (quote != '\'' && is_continuation(next)) {
			next += words_line_length(next);
			continue;
		}
		if (*next == quote)
			quote = '\0';
		else if (!quote && is_in(*next, "'\""))
			quote = *next;
		else if (*next == '\\' &&
			 ((!quote && next[1]) || (quote == '"' && is_in(next[1], "\"\\$"))))
			PUT(out, &length, *++next);
		else
			PUT(out, &length, *next);
		next++;
	}
	*rest = next;
	return true;
}

bool words_next_parameter(const char **rest, struct line *out)
{
	const char *next = after_blanks(*rest);
	bool quoted = false;
	size_t length = 0;

	while (is_in(*next, "#" LINE_ENDS))
		next = after_blanks(next + words_line_length(next));
	*out->text = '\0';
	if (!*next)
		return false;
	for (; *next && !is_in(*next, LINE_ENDS) && (quoted || !blank_length(next)); next++) {
		if (*next == '"')
			quoted = !quoted;
		else
			PUT(out, &length, *next);
	}
	*rest = next;
	return true;
}

const char *words_value_of(const char *word, const char *name)
{
	if (!text_starts_with(word, name) || word[strlen(name)] != '=')
		return NULL;
	return word + strlen(name) + 1;
}

const char *words_assigned_to(const char *word, const char *name)
{
	if (words_value_of(word, name))
		return words_value_of(word, name);
	return words_value_of(word, label_printf("%s+", name).text);
}

static bool matches(const char *path, const char *pattern)
{
	const char *start = strrchr(path, '/');
	int last = (unsigned char)pattern[strlen(pattern) - 1];

	/* An image has many files, and this is far quicker than fnmatch(). */
	if (!start ||
	    (isalnum(last) && tolower(last) != tolower((unsigned char)*(strchr(start, 0) - 1))))
		return false;
	if (*pattern == '/')
		return fnmatch(pattern, path, FNM_PATHNAME) == 0;
	for (const char *slash = pattern; start > path && (slash = strchr(slash, '/')); slash++)
		start = memrchr(path, '/', (size_t)(start - path)) ?: path;
	return fnmatch(pattern, start + 1, FNM_CASEFOLD | FNM_PATHNAME) == 0;
}

bool words_match_path(const char *path, const char *patterns)
{
	char *rest = strdupa(patterns);

	for (const char *pattern; (pattern = strsep(&rest, " "));)
		if (matches(path, pattern))
			return true;
	return false;
}

bool words_is_yes(const char *word)
{
	return !strchr(word, ' ') &&
	       strcasestr(" 1 y yes true on ", label_printf(" %s ", word).text);
}
