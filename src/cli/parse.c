// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/parse.h"

#include <getopt.h>
#include <inttypes.h>

#include "cli/commands.h"
#include "cli/option_table.h"

#define FIRST_ROW_CODE 256

struct parser {
	struct options *options;
	struct option long_options[OPTIONS_MAX + 1];
	char letters[2 * OPTIONS_MAX + 2];
	bool given[OPTIONS_MAX];
};

static void *field_of(struct options *options, const struct option_row *row)
{
	return (char *)options + row->offset;
}

static void parser_init(struct parser *parser)
{
	const struct option_row *row;
	char *letter = parser->letters;

	*letter++ = ':';
	for (size_t i = 0; (row = option_row_at(i)); i++) {
		parser->long_options[i] =
			(struct option){ row->name, row->argument ? required_argument : no_argument,
					 NULL, FIRST_ROW_CODE + (int)i };
		if (row->letter)
			*letter++ = row->letter;
		if (row->letter && row->argument)
			*letter++ = ':';
		if (row->kind == OPTION_VALUE || row->kind == OPTION_CHOICE)
			*(uint64_t *)field_of(parser->options, row) = UNSET;
	}
}

static int check_range(const struct option_row *row, const uint64_t *values, size_t count)
{
	for (size_t i = 0; row->most && i < count; i++)
		if (values[i] < row->least || values[i] > row->most)
			return fail(-EINVAL, "%" PRIu64 " is not between %" PRIu64 " and %" PRIu64,
				    values[i], row->least, row->most);
	return 0;
}

static int parse_choice(const char *choices, const char *text, uint64_t *out_index)
{
	struct line copy = line_printf("%s", choices);
	struct line words = { "" };
	char *rest = copy.text;

	for (*out_index = 0; rest; ++*out_index) {
		const char *word = strsep(&rest, "|");

		if (strcasecmp(word, text) == 0)
			return 0;
		words = text_join(words.text, rest ? ", " : " and ", word);
	}
	return fail(-EINVAL, "'%s' is not one of %s", text, words.text);
}

static int store(const struct option_row *row, const char *text, void *field)
{
	struct texts *texts = field;
	struct list *list = field;
	int r;

	switch (row->kind) {
	case OPTION_FLAG:
		*(bool *)field = true;
		return 0;
	case OPTION_TEXT:
		*(const char **)field = text;
		break;
	case OPTION_TEXTS:
		if (texts->count == TEXTS_MAX)
			return fail(-EINVAL, "it can be given at most %d times", TEXTS_MAX);
		texts->items[texts->count++] = text;
		break;
	case OPTION_VALUE:
		r = row->parse(text, field);
		if (r < 0)
			return r;
		return check_range(row, field, 1);
	case OPTION_LIST:
		r = list_parse(text, row->parse, list);
		if (r < 0)
			return r;
		return check_range(row, list->values, list->count);
	case OPTION_DECIMAL:
		r = parse_decimal(text, text_equal(row->argument, "PERCENT") ? "%" : "x", field);
		if (r == 0 && *(double *)field > (double)row->most)
			return fail(-EINVAL, "'%s' is more than %" PRIu64, text, row->most);
		return r;
	default:
		return parse_choice(row->argument, text, field);
	}
	if (!*text)
		return fail(-EINVAL, "the value is empty");
	return 0;
}

/* The name in an argument such as "--name=value". */
static struct label name_in(const char *argument)
{
	argument += strspn(argument, "-");
	return label_printf("%.*s", (int)strcspn(argument, "="), argument);
}

static int refuse_unknown(const char *argument)
{
	struct label name = name_in(argument);
	const char *hint = option_hint(name.text);

	if (optopt >= FIRST_ROW_CODE)
		return fail(-EINVAL, "--%s takes no value", name.text);
	if (optopt)
		return fail(-EINVAL, "unknown option -%c", optopt);
	if (hint)
		return fail(-EINVAL, "unknown option --%s: %s", name.text, hint);
	return fail(-EINVAL, "unknown option --%s", name.text);
}

static bool is_long_option(const char *argument)
{
	const struct option_row *row;

	for (size_t i = 0; (row = option_row_at(i)); i++)
		if (strncmp(argument, "--", 2) == 0 &&
		    text_equal(name_in(argument).text, row->name))
			return true;
	return false;
}

static bool is_auto(const struct option_row *row, const char *text)
{
	struct label word = { "" };
	char more;

	return row->offset == offsetof(struct options, memory_kib) &&
	       sscanf(text, " %5s %c", word.text, &more) == 1 && strcasecmp(word.text, "auto") == 0;
}

static int take_option(struct parser *parser, int code, char **argv)
{
	const char *last = argv[optind - 1];
	const struct option_row *row;
	struct label typed, name;
	size_t index = 0;
	int r = 0;

	if (code == '?')
		return refuse_unknown(last);
	if (code == ':')
		return fail(-EINVAL, "%s needs a value", last);
	while (option_row_at(index)->letter != code && FIRST_ROW_CODE + (int)index != code)
		index++;
	row = option_row_at(index);
	name = label_printf("--%s", row->name);
	/* As after an empty variable. The next option is still read, since it may be --format. */
	if (optarg == last && is_long_option(optarg)) {
		optind--;
		return fail_without(name.text, -EINVAL, "%s needs a value", name.text);
	}
	if (parser->given[index] && row->kind == OPTION_LIST)
		return fail(-EINVAL, "--%s is given twice; a list is written with commas",
			    row->name);
	if (parser->given[index] && row->kind != OPTION_FLAG && row->kind != OPTION_TEXTS)
		return fail(-EINVAL, "--%s is given twice", row->name);
	parser->given[index] = true;
	if (is_auto(row, optarg))
		parser->options->auto_memory = true;
	else
		r = store(row, optarg, field_of(parser->options, row));

	/* A later option could make an abbreviation ambiguous, and so break a script. */
	typed = name_in(optarg == last ? argv[optind - 2] : last);
	if (code >= FIRST_ROW_CODE && !text_equal(typed.text, row->name))
		return fail(-EINVAL, "options cannot be abbreviated: write --%s, not --%s",
			    row->name, typed.text);
	if (r < 0)
		return failure_blame(name.text, fail_in(-EINVAL, "%s", name.text));
	return 0;
}

static bool take_word(struct options *options, const char *word)
{
	if (!options->operand_count || !text_equal(options->operands[0], word))
		return false;
	options->operands++;
	options->operand_count--;
	return true;
}

static int take_command(struct options *options, int argc, char **argv)
{
	options->operands = argv + optind;
	options->operand_count = (size_t)(argc - optind);
	while (take_word(options, "help"))
		options->help = true;
	for (size_t i = 0; (options->command = command_at(i)); i++)
		if (take_word(options, options->command->name))
			return 0;
	options->command = command_at(0);
	if (options->operand_count)
		return fail(-EINVAL, "unknown command '%s'", options->operands[0]);
	return 0;
}

/* Reads on after an error, because a later --format says what the failure must look like. */
static int take_arguments(struct parser *parser, int argc, char **argv)
{
	struct failure first = { 0 };
	int code;

	optind = 0;
	while ((code = getopt_long(argc, argv, parser->letters, parser->long_options, NULL)) != -1)
		failure_keep(&first, take_option(parser, code, argv));
	failure_keep(&first, take_command(parser->options, argc, argv));
	return failure_raise(&first);
}

static int check_command(const struct parser *parser)
{
	const struct options *options = parser->options;
	const struct command *command = options->command;
	const char *name = command->name;
	const struct option_row *row;

	if (!command->run)
		return fail(-EINVAL, "%s is not in this build, which was made without the lab",
			    name);
	if (options->operand_count > (size_t)command->max_operands)
		return fail(-EINVAL, "unexpected argument '%s'",
			    options->operands[command->max_operands]);
	for (size_t i = 0; (row = option_row_at(i)); i++)
		if (parser->given[i] && !(row->commands & command->bit))
			return fail(-EINVAL, "--%s does not apply to %s", row->name, name);
	if (options->auto_memory && !(command->bit & CHOOSING))
		return fail(-EINVAL, "--mem auto does not apply to %s; give a size", name);
	if (options->key_files.count > 1 && command->bit != UPGRADE)
		return fail(-EINVAL, "--key-file is given twice");
	if (!command_takes_format(command, options->format))
		return fail(-EINVAL, "--format %s does not apply to %s", options->format->name,
			    name);
	if (options->operand_count < (size_t)command->min_operands && !options->help &&
	    !options->version)
		return fail(-EINVAL, "%s needs %s", name, command->operands);
	return 0;
}

int options_parse(int argc, char **argv, struct options *out)
{
	struct parser parser = { .options = out };
	int r;

	parser_init(&parser);
	r = take_arguments(&parser, argc, argv);
	out->key.path = out->key_files.items[0];
	out->format = format_find(out->format_name ?: "text");
	if (r == 0 && !out->format)
		r = fail(-EINVAL, "unknown format '%s'", out->format_name);
	if (!out->format)
		out->format = format_find("text");
	if (r == 0)
		r = check_command(&parser);
	/* The help and the version are text, whatever else is asked. */
	if (r == 0 && (out->help || out->version))
		out->format = format_find("text");
	if (r < 0 && out->command->run && out->command != command_at(0))
		return fail_and(r, "Try 'kdfcal %s --help'.", out->command->name);
	if (r < 0)
		return fail_and(r, "Try 'kdfcal --help'.");
	return 0;
}

void options_free(struct options *options)
{
	const struct option_row *row;

	for (size_t i = 0; (row = option_row_at(i)); i++)
		if (row->kind == OPTION_LIST)
			list_free(field_of(options, row));
}
