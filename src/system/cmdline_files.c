// SPDX-License-Identifier: GPL-2.0-or-later
/* The files that hold a kernel command line, other than GRUB's. */
#include "measure/sysfile.h"
#include "system/cmdline.h"
#include "system/words.h"

static void read_whole(const struct cmdline_reader *reader, const char *path)
{
	CLEANUP(free_pointer) char *text = root_read(reader->root, path);

	if (text)
		cmdline_parse(reader, path, text);
}

/* Gathers the words after `command`, or the values of assignments to it, as in dracut's files. */
static void read_script(const struct cmdline_reader *reader, const char *path, const char *command)
{
	CLEANUP(free_pointer) char *text = root_read(reader->root, path);
	struct long_word parameters = { "" }, word;

	for (const char *rest = text; rest && *rest;) {
		bool follows = false;

		while (words_next_in_command(&rest, &word)) {
			const char *value =
				follows ? word.text
					: words_value_of(word.text, command)
						  ?: words_value_of(word.text,
								    label_printf("%s+", command).text);

			if (value)
				words_append(&parameters, value);
			follows |= text_equal(word.text, command);
		}
	}
	cmdline_parse(reader, path, parameters.text);
}

static void read_directory(const struct cmdline_reader *reader, const char *directory,
			   const char *command)
{
	CLEANUP(root_listing_free)
	struct root_listing files = root_list(reader->root, directory, "*.conf");

	for (size_t i = 0; i < files.count; i++) {
		if (command)
			read_script(reader, files.paths[i].text, command);
		else
			read_whole(reader, files.paths[i].text);
	}
}

/* The running kernel knows best, so it comes first. */
static void read_running(const struct cmdline_reader *reader)
{
	struct kernel_settings *settings = reader->settings;
	uint64_t bytes = sysfile_number("/sys/kernel", "kexec_crash_size", "");

	if (bytes && bytes != SYSFILE_UNKNOWN) {
		settings->crashkernel_origin = line_printf("/sys/kernel/kexec_crash_size");
		settings->crashkernel_kib = bytes >> 10;
	}
	if (sysfile_number("/proc/sys/crypto", "fips_enabled", "") == 1)
		settings->fips_origin = line_printf("/proc/sys/crypto/fips_enabled");
	read_whole(reader, "/proc/cmdline");
}

void cmdline_read(const struct cmdline_reader *reader)
{
	/* Under another root, /proc is that of the installer or the rescue system. */
	if (root_is_running(reader->root))
		read_running(reader);
	read_whole(reader, "/etc/kernel/cmdline");
	read_directory(reader, "/etc/cmdline.d", NULL);
	read_script(reader, "/etc/dracut.conf", "kernel_cmdline");
	read_directory(reader, "/etc/dracut.conf.d", "kernel_cmdline");
	read_directory(reader, "/boot/loader/entries", "options");
	read_directory(reader, "/boot/efi/loader/entries", "options");
	read_directory(reader, "/efi/loader/entries", "options");
}
