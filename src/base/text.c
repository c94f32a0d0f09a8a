// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/text.h"

#include <stdarg.h>

struct label label_printf(const char *format, ...)
{
	struct label label;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(label.text, sizeof(label.text), format, arguments);
	va_end(arguments);
	return label;
}

struct line line_printf(const char *format, ...)
{
	struct line line;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line.text, sizeof(line.text), format, arguments);
	va_end(arguments);
	return line;
}

void line_append(struct line *line, const char *format, ...)
{
	size_t used = strlen(line->text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line->text + used, sizeof(line->text) - used, format, arguments);
	va_end(arguments);
}

struct label label_of(const char *text)
{
	return label_printf("%s", text ?: "");
}

int path_printf(struct line *out, const char *format, ...)
{
	struct line path;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path.text, sizeof(path.text), format, arguments);
	va_end(arguments);
	*out = path;
	if (strlen(path.text) < sizeof(path.text) - 1)
		return 0;
	*out->text = '\0';
	return fail(-EINVAL, "'%.40s...' is too long: a path can have at most %zu bytes", path.text,
		    sizeof(path.text) - 2);
}

bool path_lies_in(const char *path, const char *directory)
{
	return text_equal(directory, "/") ||
	       (text_starts_with(path, directory) && strchr("/", path[strlen(directory)]));
}

const char *text_without(const char *text, const char *prefix)
{
	return text_starts_with(text, prefix) ? text + strlen(prefix) : text;
}

bool text_is_among(const char *word, const char *names)
{
	return strstr(names, line_printf(" %.*s ", (int)strcspn(word, "="), word).text);
}

struct line text_join(const char *first, const char *between, const char *last)
{
	return line_printf("%s%s%s", first, *first && *last ? between : "", last);
}

void line_add_item(struct line *list, const char *item)
{
	*list = text_join(list->text, ", ", item);
}

struct line text_sentence(const char *text)
{
	return line_printf("%s%s", text, *text && !strchr(".?", text[strlen(text) - 1]) ? "." : "");
}

void text_copy(char *buffer, size_t size, const char *source)
{
	size_t length = strnlen(source, size - 1);

	memmove(buffer, source, length);
	buffer[length] = '\0';
}

size_t text_decode(const char *text, uint32_t *out_character)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length = 2;
	uint32_t character;

	*out_character = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
		return 0;
	/* The first byte starts with as many ones as the character has bytes. */
	while (bytes[0] & 0x80U >> length)
		length++;
	character = bytes[0] & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		character = character << 6 | (bytes[i] & 0x3f);
	}
	if (character < least[length] || character > 0x10ffff || (character & ~0x7ffU) == 0xd800)
		return 0;
	*out_character = character;
	return length;
}

bool text_is_control(uint32_t character)
{
	bool changes_direction = (character >= 0x202a && character <= 0x202e) ||
				 (character >= 0x2066 && character <= 0x2069);

	return character < 0x20 || (character >= 0x7f && character < 0xa0) || changes_direction;
}

struct line text_printable(const char *text)
{
	struct line line = { "" };

	for (const char *end = text + strnlen(text, sizeof(line.text)); text < end;) {
		uint32_t character;
		size_t length = text_decode(text, &character);

		if (length == 0 || text_is_control(character)) {
			line_append(&line, "\\x%02x", (unsigned char)*text++);
		} else {
			line_append(&line, "%.*s", (int)length, text);
			text += length;
		}
	}
	return line;
}

struct line text_shell_word(const char *text)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789_-+.,/:@%=";
	struct line line = { "'" };

	if (*text && text[strspn(text, plain)] == '\0')
		return line_printf("%s", text);
	/* Stops early rather than lose the closing quote. */
	for (; *text && strlen(line.text) < sizeof(line.text) - 6; text++) {
		if (*text == '\'')
			line_append(&line, "'\\''");
		else
			line_append(&line, "%c", *text);
	}
	line_append(&line, "'");
	return line;
}

/* Only printf gives a byte that no terminal shows. Its output loses a final line feed. */
struct line text_pasteable_word(const char *text)
{
	struct line line = { "\"$(printf '" };

	if (text_equal(text, text_printable(text).text) || text[strlen(text) - 1] == '\n')
		return text_shell_word(text);
	for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
		if (*at < ' ' || *at > '~' || strchr("'\"\\%-!", *at))
			line_append(&line, "\\%03o", *at);
		else
			line_append(&line, "%c", *at);
	}
	line_append(&line, "')\"");
	return line;
}
