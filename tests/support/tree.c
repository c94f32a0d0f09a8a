// SPDX-License-Identifier: GPL-2.0-or-later
#include "tree.h"

#include <ftw.h>
#include <sys/stat.h>

#define LINK "-> "

static void add_file(const char *root, const char *name, const char *content)
{
	struct line path = line_printf("%s/%s", root, name);
	FILE *file;

	for (char *slash = path.text; (slash = strchr(slash + 1, '/'));)
		mkdir(line_printf("%.*s", (int)(slash - path.text), path.text).text, 0700);
	if (text_starts_with(content, LINK)) {
		if (symlink(content + strlen(LINK), path.text) < 0)
			abort();
		return;
	}
	file = fopen(path.text, "we");
	if (!file || fputs(content, file) < 0 || fclose(file) != 0)
		abort();
}

void tree_add(const struct line *root, const char *const *files)
{
	for (; *files; files += 2)
		add_file(root->text, files[0], files[1]);
}

struct line tree_make(const char *const *files)
{
	struct line root = line_printf("%s/kdfcal-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	CLEANUP(free_pointer) char *real = mkdtemp(root.text) ? realpath(root.text, NULL) : NULL;

	if (!real)
		abort();
	root = line_printf("%s", real);
	tree_add(&root, files);
	return root;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

void tree_remove(const struct line *root)
{
	if (nftw(root->text, remove_entry, 8, FTW_DEPTH | FTW_PHYS) != 0)
		abort();
}
