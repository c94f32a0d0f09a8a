// SPDX-License-Identifier: GPL-2.0-or-later
#include "audit/policy_file.h"

#include <ctype.h>

#include "base/textfile.h"
#include "base/units.h"
#include "system/words.h"

#define FILE_MIB_MAX 1
#define KEYSLOT_MEMORY_KIB_MAX (4 * KIB_PER_GIB)

enum name {
	KDF,
	MIN_MEM,
	MAX_MEM,
	MIN_TIME,
	MAX_WAIT,
	TARGET,
	IGNORE,
	NAMES
};

static const char *const names[NAMES] = { "kdf",      "min-mem", "max-mem", "min-time",
					  "max-wait", "target",  "ignore" };

struct reader {
	struct goal *goal;
	size_t line;
	uint64_t values[NAMES];
	size_t lines[NAMES]; /* where each name stands, or 0 */
};

/* Text that is copied from a web page has no-break spaces. */
static void blank_odd_spaces(char *text)
{
	static const char *const spaces[] = { "\xc2\xa0", "\xe2\x80\xaf" };

	for (char *at = text; *at; at++)
		for (size_t i = 0; i < ARRAY_SIZE(spaces); i++)
			if (text_starts_with(at, spaces[i]))
				memset(at, ' ', strlen(spaces[i]));
}

static char *trim(char *text)
{
	size_t length;

	text += strspn(text, " \t");
	for (length = strlen(text); length && strchr(" \t", text[length - 1]); length--)
		text[length - 1] = '\0';
	return text;
}

static char *unquote(char *text)
{
	size_t length = strlen(text);

	if (length < 2 || !strchr("\"'", *text) || text[length - 1] != *text)
		return text;
	text[length - 1] = '\0';
	return trim(text + 1);
}

static char *as_name(char *text)
{
	for (char *at = text; *at; at++)
		*at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
	return text;
}

static int parse_value(enum name name, char *text, uint64_t *out)
{
	enum kdf_family family;
	int r;

	if (name == KDF) {
		if (!keyslot_parse_type(as_name(text), &family))
			return fail(-EINVAL, "'%.60s' is not one of argon2id, argon2i and pbkdf2",
				    text);
		*out = family;
		return 0;
	}
	if (name != MIN_MEM && name != MAX_MEM)
		return parse_time_ms(text, out);
	r = parse_size_kib(text, out);
	if (r == 0 && name == MIN_MEM && *out > KEYSLOT_MEMORY_KIB_MAX)
		return fail(-EINVAL, "no keyslot can have more than %s",
			    format_size(KEYSLOT_MEMORY_KIB_MAX).text);
	return r;
}

static int take_ignored(char *text, struct goal *goal)
{
	while (text) {
		char *word = unquote(strsep(&text, ", \t"));

		if (*word && goal_ignore(as_name(word), goal) < 0)
			return -EINVAL;
	}
	return 0;
}

static int take_rule(struct reader *reader, enum name name, char *text)
{
	uint64_t value = 0;
	int r;

	if (!*text)
		return fail(-EINVAL, "%s has no value", names[name]);
	r = name == IGNORE ? take_ignored(text, reader->goal) : parse_value(name, text, &value);
	if (r < 0)
		return fail_in(r, "%s", names[name]);
	if (reader->lines[name] && reader->values[name] != value)
		return fail(-EINVAL, "%s is already set to another value on line %zu", names[name],
			    reader->lines[name]);
	reader->values[name] = value;
	reader->lines[name] = reader->line;
	return 0;
}

static int take_line(struct reader *reader, char *line)
{
	char *value, *typed;

	line[strcspn(line, "#\r\n")] = '\0';
	value = trim(line);
	if (!*value)
		return 0;
	typed = trim(strsep(&value, "="));
	if (!value)
		return fail(-EINVAL, "'%.60s' is not of the form name = value", typed);
	as_name(typed);
	for (enum name name = 0; name < NAMES; name++)
		if (text_equal(typed, names[name]))
			return take_rule(reader, name, unquote(trim(value)));
	return fail(-EINVAL,
		    "'%.60s' is an unknown name. The names are kdf, min-mem, max-mem, min-time, "
		    "max-wait, target and ignore",
		    typed);
}

/* Each rule is checked as it comes, so the line that is named is the later of the two. */
static int check_agreement(const struct reader *reader)
{
	static const enum name ordered[][2] = { { MIN_MEM, MAX_MEM },
						{ MIN_TIME, MAX_WAIT },
						{ MIN_TIME, TARGET },
						{ TARGET, MAX_WAIT } };
	const uint64_t *values = reader->values;
	const size_t *lines = reader->lines;

	for (size_t i = 0; i < ARRAY_SIZE(ordered); i++) {
		enum name low = ordered[i][0], high = ordered[i][1];

		if (lines[high] && values[low] > values[high])
			return fail(-EINVAL, "%s on line %zu is more than %s on line %zu",
				    names[low], lines[low], names[high], lines[high]);
	}
	if (lines[KDF] && values[KDF] == KDF_PBKDF2 && lines[MIN_MEM])
		return fail(-EINVAL,
			    "pbkdf2 on line %zu has no memory cost, so it cannot meet min-mem on "
			    "line %zu",
			    lines[KDF], lines[MIN_MEM]);
	return 0;
}

int policy_file_parse(char *text, struct goal *goal)
{
	struct reader reader = { .goal = goal };

	blank_odd_spaces(text);
	for (reader.line = 1; *text; reader.line++) {
		char *line = text;

		text += words_line_length(line);
		if (take_line(&reader, line) < 0 || check_agreement(&reader) < 0)
			return fail_in(-EINVAL, "line %zu", reader.line);
	}
	goal->policy = (struct policy){
		.has_kdf = reader.lines[KDF] > 0,
		.kdf = (enum kdf_family)reader.values[KDF],
		.min_memory_kib = reader.values[MIN_MEM],
		.max_memory_kib = reader.values[MAX_MEM],
		.min_time_ms = reader.values[MIN_TIME],
		.max_wait_ms = reader.values[MAX_WAIT],
		.target_ms = reader.values[TARGET],
	};
	for (enum name name = 0; name < NAMES; name++)
		if (reader.lines[name])
			return 0;
	return fail(-EINVAL, "it has no rules");
}

int policy_file_read(const char *path, struct goal *goal)
{
	CLEANUP(free_pointer) char *text = NULL;
	int r = textfile_read(path, FILE_MIB_MAX, &text);

	if (r == 0)
		r = policy_file_parse(text, goal);
	goal->policy.path = path;
	if (r < 0)
		return fail_in(r, "cannot use the policy %s", path);
	return 0;
}
