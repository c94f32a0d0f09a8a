// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/contents.h"

#include "base/array.h"

#define FILES_MAX 200000
#define LINKS_MAX 8

int contents_add(struct contents *contents, const struct member *member, size_t kept,
		 struct wanted_bytes *out)
{
	struct packed_file *file;

	if (contents->count == FILES_MAX)
		return fail(-EINVAL, "it holds more than %d files", FILES_MAX);
	file = ARRAY_APPEND(contents->files, contents->count);
	if (!file)
		return -ENOMEM;
	*file = (struct packed_file){ strdup(member->path), .kept = kept, .inode = member->inode,
				      .size = member->size, .part = member->part };
	if (member->target)
		file->target = strdup(member->target);
	if (kept)
		file->bytes = calloc(kept + 1, 1);
	if (!file->path || (member->target && !file->target) || (kept && !file->bytes))
		return fail_no_memory();
	*out = (struct wanted_bytes){ file->bytes, kept };
	return 0;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Of several hard links only one has the content, and that comes first. */
static int compare_inodes(const void *a, const void *b)
{
	const struct packed_file *one = *(struct packed_file *const *)a;
	const struct packed_file *other = *(struct packed_file *const *)b;

	return COMPARE(one->part, other->part)           ?:
		       COMPARE(one->inode, other->inode) ?:
							   COMPARE(other->size, one->size);
}

static int compare_paths(const void *a, const void *b)
{
	const struct packed_file *one = *(struct packed_file *const *)a;
	const struct packed_file *other = *(struct packed_file *const *)b;

	return strcmp(one->path, other->path) ?: COMPARE(one, other);
}

int contents_index(struct contents *contents)
{
	struct packed_file **all = contents->by_path = calloc(contents->count + 1, sizeof(void *));

	if (!all)
		return fail_no_memory();
	for (size_t i = 0; i < contents->count; i++)
		all[i] = &contents->files[i];
	qsort(all, contents->count, sizeof(void *), compare_inodes);
	for (size_t i = 0; i < contents->count; i++) {
		bool is_link = i > 0 && all[i]->inode && !all[i]->size &&
			       all[i]->inode == all[i - 1]->inode &&
			       all[i]->part == all[i - 1]->part;

		all[i]->content = is_link ? all[i - 1]->content : all[i];
	}
	qsort(all, contents->count, sizeof(void *), compare_paths);
	for (size_t i = 1; i < contents->count; i++)
		if (text_equal(all[i]->path, all[i - 1]->path))
			all[i]->earlier = all[i - 1];
	return 0;
}

/* A later archive replaces the files of an earlier one. */
static const struct packed_file *find_latest(const struct contents *contents, const char *path)
{
	size_t low = 0, high = contents->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (strcmp(contents->by_path[middle]->path, path) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (low && text_equal(contents->by_path[low - 1]->path, path))
		return contents->by_path[low - 1];
	return NULL;
}

const struct packed_file *contents_find(const struct contents *contents, const char *name)
{
	const struct packed_file *file = NULL;
	struct line done = { "" }, rest = line_printf("%s", name);

	for (int links = 0; *rest.text && links < LINKS_MAX;) {
		size_t length = strcspn(rest.text, "/");
		struct line part = line_printf("%.*s", (int)length, rest.text), path = done;

		rest = line_printf("%s", text_without(rest.text + length, "/"));
		if (text_equal(part.text, "..") && *path.text)
			*strrchr(path.text, '/') = '\0';
		else if (*part.text && !text_is_among(part.text, " . .. "))
			line_append(&path, "/%s", part.text);
		file = find_latest(contents, path.text);
		if (!file || !file->target) {
			done = path;
			continue;
		}
		if (*file->target == '/')
			*done.text = '\0';
		rest = line_printf("%s/%s", file->target, rest.text);
		file = NULL;
		links++;
	}
	return file;
}

void contents_free(struct contents *contents)
{
	FOR_EACH (file, contents->files, contents->count) {
		free(file->path);
		free(file->target);
		if (file->bytes)
			explicit_bzero(file->bytes, file->kept);
		free(file->bytes);
	}
	free(contents->files);
	free(contents->by_path);
}
