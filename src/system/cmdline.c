// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/cmdline.h"

#include "system/keyboard.h"
#include "system/programs.h"
#include "system/words.h"

/* A size as the kernel reads it: bytes, unless a unit follows. */
static uint64_t kernel_size_kib(const char **rest)
{
	static const char units[] = "KkMmGgTt";
	char *end;
	uint64_t size = strtoull(*rest, &end, 10);
	const char *unit = strchr(units, *end);

	*rest = end;
	if (!*end || !unit)
		return size >> 10;
	++*rest;
	return MIN(size, UINT32_MAX) << 10 * ((unit - units) / 2);
}

/* SIZE, or FROM-TO:SIZE,... by the machine's memory. */
static uint64_t crashkernel_kib(const char *value, uint64_t memory_kib)
{
	if (!strchr(value, ':'))
		return kernel_size_kib(&value);
	for (;; value++) {
		uint64_t from = kernel_size_kib(&value), to, size;

		if (*value++ != '-')
			return 0;
		to = kernel_size_kib(&value);
		if (*value++ != ':')
			return 0;
		size = kernel_size_kib(&value);
		if (memory_kib >= from && (!to || memory_kib < to))
			return size;
		if (*value != ',')
			return 0;
	}
}

/* It is about volumes, or starts another program than the image's own. */
static bool is_for_initramfs(const char *word)
{
	return text_starts_with(text_without(word, "rd."), "luks.") ||
	       words_value_of(word, "rdinit") || programs_with_parameter(word);
}

bool cmdline_reads(const char *word)
{
	return is_for_initramfs(word) || text_is_among(word, " crashkernel fips ") ||
	       keyboard_parameter_value(word);
}

/* A parameter that was cut fills its line, and those about volumes may hold a path. */
static int check_lengths(const char *text)
{
	if (strlen(text) > CMDLINE_BYTES_MAX)
		return fail(-EINVAL, "a kernel command line is longer than %d bytes",
			    CMDLINE_BYTES_MAX);
	for (struct line word; words_next_parameter(&text, &word);)
		if (is_for_initramfs(word.text) && !text_starts_with(word.text, "systemd.") &&
		    path_printf(&word, "%s", word.text) < 0)
			return -EINVAL;
	return 0;
}

/* It counts as an option that no program has. */
static int note_unknown(const struct cmdline_reader *reader, const char *origin, const char *word)
{
	struct named_volume extra = named_volume_new("", origin);

	named_volume_note_options(&extra, line_printf("%.*s", (int)strcspn(word, "=,"), word).text);
	return extras_add(reader->extras, &extra);
}

static int read_parameter(const struct cmdline_reader *reader, const char *origin, const char *text,
			  const char *word)
{
	const struct program *program = programs_with_parameter(word);
	int r;

	if (!program)
		return is_for_initramfs(word) ? note_unknown(reader, origin, word) : 0;
	r = program->read(reader, origin, text, word);
	/* A fault in a line that may never boot is no fault of the system's. */
	return r < 0 && reader->kind != LINE_OWN ? note_unknown(reader, origin, word) : r;
}

static void read_settings(const struct cmdline_reader *reader, const char *origin, const char *text)
{
	struct kernel_settings *settings = reader->settings;
	const char *rest = text;
	uint64_t reserved_kib = 0;
	bool reserves = false, has_keymap = *settings->keymap.text;

	for (struct line word; words_next_parameter(&rest, &word);) {
		const char *size = words_value_of(word.text, "crashkernel");

		if (!has_keymap && keyboard_parameter_value(word.text))
			settings->keymap = label_of(keyboard_parameter_value(word.text));
		/* The low part is for devices, and comes on top of the other. */
		if (size && !strstr(size, ",low")) {
			reserved_kib = crashkernel_kib(size, reader->memory_kib);
			reserves = reserved_kib || text_equal(size, "auto");
		}
	}
	if (reserves && !*settings->crashkernel_origin.text) {
		settings->crashkernel_origin = line_printf("%s", origin);
		settings->crashkernel_kib = reserved_kib;
	}
	if (!*settings->fips_origin.text && words_is_yes(parameters_value(text, "fips").text))
		settings->fips_origin = line_printf("%s", origin);
}

void cmdline_parse(const struct cmdline_reader *reader, const char *origin, const char *text)
{
	const char *rest = text;

	if (check_lengths(text) < 0) {
		root_record_problem(reader->root, origin, "%s", failure_message());
		return;
	}
	for (struct line word; words_next_parameter(&rest, &word);)
		if (read_parameter(reader, origin, text, word.text) < 0)
			root_record_problem(reader->root, origin, "%s", failure_message());
	if (reader->kind != LINE_OTHER)
		read_settings(reader, origin, text);
}
