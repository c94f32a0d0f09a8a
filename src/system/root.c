// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/root.h"

#include <dirent.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/textfile.h"

/* As in Linux. */
#define LINKS_MAX 40

int root_open(const char *directory, struct root *out)
{
	CLEANUP(free_pointer) char *real = realpath(directory ?: "/", NULL);
	struct stat file;

	*out = (struct root){ 0 };
	if (!real || stat(real, &file) < 0)
		return fail(-EINVAL, "--root %s: %s", directory, strerror(errno));
	if (!S_ISDIR(file.st_mode))
		return fail(-EINVAL, "--root %s: it is not a directory", directory);
	if (strlen(real) > MESSAGE_MAX / 2)
		return fail(-EINVAL, "--root takes a path of at most %d bytes", MESSAGE_MAX / 2);
	out->directory = line_printf("%s", text_equal(real, "/") ? "" : real);
	return 0;
}

static bool is_full(const struct line *line)
{
	return strlen(line->text) == sizeof(line->text) - 1;
}

/* Follows links here, because the kernel would take an absolute one from this process's root. */
int root_resolve(const struct root *root, const char *path, struct line *out)
{
	size_t top = strlen(root->directory.text);
	struct line rest = line_printf("%s", path), target;
	int links = 0;

	*out = root->directory;
	for (const char *name = rest.text; *(name += strspn(name, "/"));) {
		size_t length = strcspn(name, "/"), parent = strlen(out->text);
		bool is_up = length == 2 && text_starts_with(name, "..");
		ssize_t size;

		if (is_up && parent > top)
			*strrchr(out->text, '/') = '\0';
		if (!is_up && !(length == 1 && *name == '.'))
			line_append(out, "/%.*s", (int)length, name);
		name += length;
		if (is_full(out) || is_full(&rest))
			return ENAMETOOLONG;
		if (strlen(out->text) <= parent)
			continue;
		size = readlink(out->text, target.text, sizeof(target.text) - 1);
		if (size < 0 && errno != EINVAL)
			return errno;
		if (size < 0)
			continue;
		if (++links > LINKS_MAX)
			return ELOOP;
		out->text[*target.text == '/' ? top : parent] = '\0';
		rest = line_printf("%.*s%s", (int)size, target.text, name);
		name = rest.text;
	}
	if (!*out->text)
		*out = line_printf("/");
	return 0;
}

bool root_has(const struct root *root, const char *path)
{
	struct line real;

	return root_resolve(root, path, &real) == 0;
}

void root_record_problem(struct root *root, const char *path, const char *cause)
{
	if (root->problem_count++ == 0)
		root->problem = line_printf("%s%s: %s", root->directory.text, path, cause);
}

/* A link that leads nowhere may lead into a file system that is not mounted. */
static bool is_dangling_link(const struct root *root, const char *path)
{
	const char *name = strrchr(path, '/');
	struct line parent;
	struct stat file;

	return name &&
	       root_resolve(root, line_printf("%.*s", (int)(name - path), path).text, &parent) ==
		       0 &&
	       lstat(line_printf("%s%s", parent.text, name).text, &file) == 0;
}

/* Returns false for what is missing, or is now recorded as a problem. */
static bool find(struct root *root, const char *path, struct line *out)
{
	int cause = root_resolve(root, path, out);

	if (cause == ENOENT && is_dangling_link(root, path))
		root_record_problem(root, path, "it is a link to nothing in this system");
	else if (cause && cause != ENOENT && cause != ENOTDIR)
		root_record_problem(root, path, strerror(cause));
	return cause == 0;
}

char *root_read(struct root *root, const char *path)
{
	struct line real;
	struct stat file;
	char *text = NULL;

	if (!find(root, path, &real))
		return NULL;
	/* Opening a pipe would wait, and opening a device may act on it. */
	if (stat(real.text, &file) < 0 || !S_ISREG(file.st_mode))
		root_record_problem(root, path, "it is not a regular file");
	else if (textfile_read(real.text, SYSTEM_FILE_MIB_MAX, &text) < 0)
		root_record_problem(root, path, failure_message());
	return text;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct line *)a)->text, ((const struct line *)b)->text);
}

struct root_listing root_list(struct root *root, const char *directory, const char *pattern)
{
	struct root_listing listing = { 0 };
	struct line real, *path;
	DIR *entries;

	if (!find(root, directory, &real))
		return listing;
	entries = opendir(real.text);
	if (!entries) {
		if (errno != ENOTDIR)
			root_record_problem(root, directory, strerror(errno));
		return listing;
	}
	for (const struct dirent *entry; (entry = readdir(entries));) {
		if (fnmatch(pattern, entry->d_name, FNM_PERIOD) != 0)
			continue;
		path = listing.count < SYSTEM_DIRECTORY_FILES_MAX
			       ? ARRAY_APPEND(listing.paths, listing.count)
			       : NULL;
		if (!path) {
			root_record_problem(root, directory,
					    label_printf("it has more than %d entries",
							 SYSTEM_DIRECTORY_FILES_MAX)
						    .text);
			break;
		}
		*path = line_printf("%s/%s", directory, entry->d_name);
	}
	closedir(entries);
	if (listing.paths)
		qsort(listing.paths, listing.count, sizeof(*listing.paths), compare_paths);
	return listing;
}

void root_listing_free(struct root_listing *listing)
{
	free(listing->paths);
}

bool root_has_any(struct root *root, const char *directory, const char *pattern)
{
	CLEANUP(root_listing_free) struct root_listing found = root_list(root, directory, pattern);

	return found.count > 0;
}
