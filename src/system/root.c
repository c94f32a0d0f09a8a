// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/root.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <search.h>
#include <stdarg.h>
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
	/* The other half of a line is for the system's own paths. */
	if (strlen(real) > MESSAGE_MAX / 2)
		return fail(-EINVAL, "--root takes a path of at most %d bytes", MESSAGE_MAX / 2);
	if (!text_equal(real, "/"))
		return path_printf(&out->directory, "%s", real);
	return 0;
}

void root_close(struct root *root)
{
	tdestroy(root->met, free);
	free(root->fstab);
}

/* Follows links here, because the kernel would take an absolute one from this process's root. */
int root_resolve(const struct root *root, const char *path, struct line *out)
{
	size_t top = strlen(root->directory.text);
	struct line rest, target;
	int links = 0;

	*out = root->directory;
	if (path_printf(&rest, "%s", path) < 0)
		return ENAMETOOLONG;
	for (const char *name = rest.text; *(name += strspn(name, "/"));) {
		size_t length = strcspn(name, "/"), parent = strlen(out->text);
		bool is_up = length == 2 && text_starts_with(name, "..");
		ssize_t size;

		if (is_up && parent > top)
			*strrchr(out->text, '/') = '\0';
		if (!is_up && !(length == 1 && *name == '.') &&
		    path_printf(out, "%s/%.*s", out->text, (int)length, name) < 0)
			return ENAMETOOLONG;
		name += length;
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
		if (path_printf(&rest, "%.*s%s", (int)size, target.text, name) < 0)
			return ENAMETOOLONG;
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

void root_record_problem(struct root *root, const char *path, const char *format, ...)
{
	char cause[MESSAGE_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	if (root->problem_count < ROOT_PROBLEMS_KEPT)
		root->problems[root->problem_count] =
			(struct problem){ line_printf("%s", path), line_printf("%s", cause) };
	root->problem_count++;
}

/* A link that leads nowhere may lead into a file system that is not mounted. */
static bool is_dangling_link(const struct root *root, const char *path)
{
	const char *name = strrchr(path, '/');
	struct line parent, link;
	struct stat file;

	return name && path_printf(&parent, "%.*s", (int)(name - path), path) == 0 &&
	       root_resolve(root, parent.text, &link) == 0 &&
	       path_printf(&link, "%s%s", link.text, name) == 0 && lstat(link.text, &file) == 0;
}

/* Returns false for what is missing, or is now recorded as a problem. */
static bool find(struct root *root, const char *path, struct line *out)
{
	int cause = root_resolve(root, path, out);

	if (cause == ENOENT && is_dangling_link(root, path))
		root_record_problem(root, path, "it is a link to nothing in this system");
	else if (cause && cause != ENOENT && cause != ENOTDIR)
		root_record_problem(root, path, "%s", strerror(cause));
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
		root_record_problem(root, path, "%s", failure_message());
	return text;
}

int root_open_file(const struct root *root, const char *path)
{
	struct line real;
	struct stat file;
	int cause = root_resolve(root, path, &real), fd;

	if (cause)
		return fail(-1, "%s", strerror(cause));
	if (stat(real.text, &file) < 0 || !S_ISREG(file.st_mode))
		return fail(-1, "it is not a regular file");
	fd = open(real.text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return fd < 0 ? fail(-1, "%s", strerror(errno)) : fd;
}

static int compare_ids(const void *a, const void *b)
{
	return memcmp(a, b, 2 * sizeof(uint64_t));
}

bool root_meet(struct root *root, const char *path)
{
	uint64_t *id, **known = NULL;
	struct line real;
	struct stat file;

	if (!find(root, path, &real) || stat(real.text, &file) < 0)
		return false;
	id = calloc(2, sizeof(*id));
	if (id) {
		id[0] = file.st_dev;
		id[1] = file.st_ino;
		known = tsearch(id, &root->met, compare_ids);
	}
	if (known && *known == id)
		return true;
	free(id);
	return !known;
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
			root_record_problem(root, directory, "%s", strerror(errno));
		return listing;
	}
	for (const struct dirent *entry; (entry = readdir(entries));) {
		if (fnmatch(pattern, entry->d_name, FNM_PERIOD) != 0)
			continue;
		if (listing.count == SYSTEM_DIRECTORY_FILES_MAX) {
			root_record_problem(root, directory, "it has more than %d entries",
					    SYSTEM_DIRECTORY_FILES_MAX);
			break;
		}
		path = ARRAY_APPEND(listing.paths, listing.count);
		if (!path || path_printf(path, "%s/%s", directory, entry->d_name) < 0)
			root_record_problem(root, directory, "%s", failure_message());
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

struct walk {
	struct root *root;
	root_visitor *visit;
	void *context;
	size_t count;
};

// NOLINTNEXTLINE(misc-no-recursion): the depth bounds it
static void walk_directory(struct walk *walk, const char *directory, const char *real, int depth)
{
	CLEANUP(free_pointer) struct dirent **entries = NULL;
	int count = scandir(real, &entries, NULL, alphasort);

	if (count < 0 && errno != ENOTDIR)
		root_record_problem(walk->root, directory, "%s", strerror(errno));
	for (int i = 0; i < count; i++) {
		CLEANUP(free_pointer) struct dirent *entry = entries[i];
		struct line path, real_path;
		struct stat file;

		if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, "..") ||
		    ++walk->count > SYSTEM_WALK_FILES_MAX)
			continue;
		if (path_printf(&path, "%s/%s", directory, entry->d_name) < 0 ||
		    path_printf(&real_path, "%s/%s", real, entry->d_name) < 0)
			root_record_problem(walk->root, directory, "%s", failure_message());
		else if (lstat(real_path.text, &file) < 0)
			root_record_problem(walk->root, path.text, "%s", strerror(errno));
		else if (S_ISREG(file.st_mode))
			walk->visit(walk->context, path.text, false);
		else if (S_ISDIR(file.st_mode) && depth == SYSTEM_WALK_DEPTH_MAX)
			root_record_problem(walk->root, path.text,
					    "it lies more than %d folders deep",
					    SYSTEM_WALK_DEPTH_MAX);
		else if (S_ISDIR(file.st_mode) && walk->visit(walk->context, path.text, true))
			walk_directory(walk, path.text, real_path.text, depth + 1);
	}
}

void root_walk(struct root *root, const char *directory, root_visitor *visit, void *context)
{
	struct walk walk = { root, visit, context, 0 };
	struct line real;

	if (find(root, directory, &real))
		walk_directory(&walk, directory, real.text, 0);
	if (walk.count > SYSTEM_WALK_FILES_MAX)
		root_record_problem(root, directory, "it holds more than %d files",
				    SYSTEM_WALK_FILES_MAX);
}
