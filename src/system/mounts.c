// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/mounts.h"

#include "base/array.h"
#include "measure/sysfile.h"
#include "system/volumes.h"
#include "system/words.h"

/* A later mount hides an earlier one, so the last that covers the path is the one. */
bool mounts_find(const char *kernel, const char *path, struct mount *out)
{
	CLEANUP(close_file) FILE *file = sysfile_open(kernel, "proc/self/mountinfo");
	CLEANUP(free_pointer) char *line = NULL;
	size_t size = 0;

	*out = (struct mount){ 0 };
	while (file && getline(&line, &size, file) > 0) {
		const char *tail = strstr(line, " - ");
		struct mount mount;

		if (!tail ||
		    sscanf(line, "%*s %*s %63s %*s %1023s", mount.numbers.text, mount.point.text) !=
			    2 ||
		    sscanf(tail, " - %63s %1023s", mount.type.text, mount.source.text) != 2)
			continue;
		mount.point = words_unescape(mount.point.text);
		mount.source = words_unescape(mount.source.text);
		if (path_lies_in(path, mount.point.text) &&
		    strlen(mount.point.text) >= strlen(out->point.text))
			*out = mount;
	}
	return *out->point.text;
}

static bool next_in_fstab(struct table_reader *reader, struct mount *out)
{
	struct table_line line;

	if (!words_next_table_line(reader, &line))
		return false;
	*out = (struct mount){ words_unescape(line.fields[1].text),
			       words_unescape(line.fields[0].text),
			       .type = label_printf("%s", line.fields[2].text) };
	for (size_t end = strlen(out->point.text); end > 1 && out->point.text[end - 1] == '/';)
		out->point.text[--end] = '\0';
	return true;
}

void mounts_read_fstab(struct root *root)
{
	CLEANUP(free_pointer) char *text = root_read(root, "/etc/fstab");
	struct table_reader reader = { text, 0 };

	for (struct mount line; next_in_fstab(&reader, &line);) {
		if (root->fstab_count == SYSTEM_VOLUMES_MAX) {
			root_record_problem(root, "/etc/fstab", "it has more than %d entries",
					    SYSTEM_VOLUMES_MAX);
			return;
		}
		if (!ARRAY_APPEND(root->fstab, root->fstab_count)) {
			root_record_problem(root, "/etc/fstab", "%s", failure_message());
			return;
		}
		root->fstab[root->fstab_count - 1] = line;
	}
}

struct mount mounts_find_in_fstab(const struct root *root, const char *directory)
{
	const struct mount *found = &(struct mount){ 0 };

	FOR_EACH (line, root->fstab, root->fstab_count)
		if (*line->point.text == '/' && path_lies_in(directory, line->point.text) &&
		    strlen(line->point.text) >= strlen(found->point.text))
			found = line;
	return *found;
}
