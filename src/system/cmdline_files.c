// SPDX-License-Identifier: GPL-2.0-or-later
/* The kernel command line of the running system, and those that its tools will write. */
#include "measure/sysfile.h"
#include "system/cmdline.h"
#include "system/words.h"

/* Takes what a script assigns to the variable. Without one, it takes all. */
static void read_file(const struct cmdline_reader *reader, const char *path, const char *variable)
{
	CLEANUP(free_pointer) char *text = root_read(reader->root, path);
	struct long_word parameters = { "" }, word;

	for (const char *rest = text; variable && rest && *rest;)
		while (words_next_in_command(&rest, &word))
			if (words_assigned_to(word.text, variable))
				words_append(&parameters, words_assigned_to(word.text, variable));
	cmdline_parse(reader, path, text && !variable ? text : parameters.text);
}

/* mkinitcpio joins these files into the line of a unified kernel image. */
static void read_joined(const struct cmdline_reader *reader)
{
	CLEANUP(root_listing_free)
	struct root_listing files = root_list(reader->root, "/etc/cmdline.d", "*.conf");
	CLEANUP(free_pointer) char *first = root_read(reader->root, "/etc/kernel/cmdline");
	const char *origin = "/etc/kernel/cmdline";
	struct long_word joined = { "" };

	words_append_lines(&joined, first);
	FOR_EACH (path, files.paths, files.count) {
		CLEANUP(free_pointer) char *text = root_read(reader->root, path->text);

		words_append_lines(&joined, text);
		origin = first || files.count > 1 ? "/etc/cmdline.d" : path->text;
	}
	cmdline_parse(reader, origin, joined.text);
}

void cmdline_read_running(const struct cmdline_reader *reader)
{
	struct kernel_settings *settings = reader->settings;
	uint64_t bytes = sysfile_number("/sys/kernel", "kexec_crash_size", "");

	/* Under another root, /proc is that of the installer or the rescue system. */
	if (!root_is_running(reader->root))
		return;
	if (bytes && bytes != SYSFILE_UNKNOWN) {
		settings->crashkernel_origin = line_printf("/sys/kernel/kexec_crash_size");
		settings->crashkernel_kib = bytes >> 10;
	}
	if (sysfile_number("/proc/sys/crypto", "fips_enabled", "") == 1)
		settings->fips_origin = line_printf("/proc/sys/crypto/fips_enabled");
	read_file(reader, "/proc/cmdline", NULL);
}

void cmdline_read_files(const struct cmdline_reader *reader)
{
	CLEANUP(root_listing_free)
	struct root_listing of_dracut = root_list(reader->root, "/etc/dracut.conf.d", "*.conf");

	read_joined(reader);
	read_file(reader, "/etc/dracut.conf", "kernel_cmdline");
	FOR_EACH (path, of_dracut.paths, of_dracut.count)
		read_file(reader, path->text, "kernel_cmdline");
	read_file(reader, "/etc/update-extlinux.conf", "default_kernel_opts");
}
