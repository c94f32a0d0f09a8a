// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/help.h"

#include "cli/option_table.h"

static void print_commands(void)
{
	const struct command *command;

	puts("Without options: 1M, 100M and 1G by 1s and 20s. Example: kdfcal --mem 1G --target "
	     "20s");
	puts("\nCommands, each with its own --help:");
	for (size_t i = 1; (command = command_at(i)); i++)
		if (command->run)
			printf("  %-21s%s\n",
			       label_printf("%s %s", command->name, command->operands).text,
			       command->summary);
}

static void print_option(const struct option_row *row)
{
	struct label letter =
		row->letter ? label_printf("-%c, ", row->letter) : label_printf("    ");
	struct label usage = label_printf("%s--%s %s", letter.text, row->name, row->argument ?: "");

	if (strlen(usage.text) > 24)
		printf(" %s\n%26s%s\n", usage.text, "", row->help);
	else
		printf(" %-25s%s\n", usage.text, row->help);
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
	const struct option_row *row;

	if (*command->name)
		printf("Usage: kdfcal %s [OPTIONS] %s\n", command->name, command->operands);
	else
		puts("Usage: kdfcal [COMMAND] [OPTIONS]");
	printf("\n%s.\n", command->summary);
	if (!*command->name)
		print_commands();
	puts("\nOptions:");
	for (size_t i = 0; (row = option_row_at(i)); i++)
		if (row->commands & command->bit)
			print_option(row);
	puts("");
	if (command->bit & (ONE_ANSWER | AUDIT))
		print_formats(command);
	if (command->bit & (CALIBRATE | SWEEP))
		puts("Lists are written 1M,1G and ranges 4..31, 10M..50M+10M or 128K..2Gx2.");
	puts("See kdfcal(8) for the output and the exit statuses.");
}
