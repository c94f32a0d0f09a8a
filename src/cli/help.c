// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/help.h"

#include "cli/option_table.h"

static void print_commands(void)
{
	const struct command *command;

	puts("\nCommands; the default is calibrate, and 'kdfcal help COMMAND' shows each:");
	for (size_t i = 0; (command = command_at(i)); i++)
		if (command->run)
			printf("  %-24s%s\n",
			       label_printf("%s %s", command->name, command->operands).text,
			       command->summary);
}

static void print_option(const struct option_row *row)
{
	struct label usage = label_printf("    --%s %s", row->name, row->argument ?: "");

	if (row->letter)
		usage = label_printf("-%c, %s", row->letter, usage.text + strlen("-x, "));
	if (strlen(usage.text) > 24)
		printf(" %s\n%26s%s\n", usage.text, "", row->help);
	else
		printf(" %-25s%s\n", usage.text, row->help);
}

static void print_options(const struct command *command, const char *title, bool main)
{
	const struct option_row *row;

	printf("\n%s:\n", title);
	for (size_t i = 0; (row = option_row_at(i)); i++)
		if (row->commands & command->bit &&
		    main == text_is_among(row->name, command->main_options))
			print_option(row);
}

static void print_formats(const struct command *command)
{
	const struct format *format;

	fputs("Formats for programs:", stdout);
	for (size_t i = 0; (format = format_at(i)); i++)
		if ((format->for_programs || format->monitor) &&
		    command_takes_format(command, format))
			printf(" %s", format->name);
	puts(".");
}

void help_print(const struct command *command)
{
	const bool is_default = command == command_at(0);
	struct line call = text_join("kdfcal", " ", is_default ? "" : command->name);

	printf("Usage: %s %s%s\n", call.text, is_default ? "[COMMAND] " : "",
	       text_join("[OPTIONS]", " ", command->operands).text);
	printf("\n%s. For example:\n\n    %s %s\n", command->summary, call.text, command->example);
	if (is_default)
		puts("\nWithout options, it times 1M, 100M and 1G for both 1s and 20s.");
	if (*command->main_options)
		print_options(command, "Main options", true);
	if (is_default)
		print_commands();
	print_options(command, *command->main_options ? "More options" : "Options", false);
	puts("");
	if (command->bit & (ONE_ANSWER | AUDIT))
		print_formats(command);
	if (command->bit & (CALIBRATE | SWEEP))
		puts("Lists are written 1M,1G and ranges 4..31, 10M..50M+10M or 128K..2Gx2.");
	puts("See kdfcal(8) for the output and the exit statuses.");
}
