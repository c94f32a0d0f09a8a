// SPDX-License-Identifier: GPL-2.0-or-later
/* Picks the programs, their tables and their keys out of an initramfs. */
#include "system/unpack.h"

#include <search.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/message.h"
#include "measure/child.h"
#include "system/contents.h"
#include "system/crypttab.h"
#include "system/key_signs.h"
#include "system/programs.h"
#include "system/words.h"

#define MEMORY_KIB_MAX (256 * KIB_PER_MIB)
#define SMALL_FILE_BYTES_MAX 65536
#define SMALL_FILES_BYTES_MAX (16 << 20)
#define EROFS_MAGIC 0xe0f5e1e2
#define EROFS_MAGIC_OFFSET 1024
#define SQUASHFS_MAGIC 0x73717368
#define START_BYTES (EROFS_MAGIC_OFFSET + 4)

struct unpacking {
	struct unpacked *out;
	struct contents contents;
	void *named_keys; /* a tree of the paths that the system's files name */
	uint64_t kept_bytes;
};

/* The last two are the microcode's. */
static bool is_among_programs(const char *path)
{
	static const char *const folders[] = { "/bin", "/lib",    "/lib64",     "/sbin",
					       "/usr", "/kernel", "/early_cpio" };

	FOR_EACH (folder, folders, ARRAY_SIZE(folders))
		if (path_lies_in(path, *folder))
			return true;
	return false;
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* A key may come before the crypttab that names it, so all that may be one is kept to the end. */
static size_t bytes_to_keep(const struct unpacking *unpacking, const struct member *member)
{
	const char *path = member->path;
	enum role role = programs_role_of(path, NULL);
	bool is_wanted = (role != ROLE_NONE && role != ROLE_PROGRAM) || key_signs_in_name(path) ||
			 keyboard_reads(path) || tfind(path, &unpacking->named_keys, compare_texts);

	if (member->target || (!is_wanted && is_among_programs(path)))
		return 0;
	if (member->size > (is_wanted ? UNPACK_KEY_BYTES_MAX : SMALL_FILE_BYTES_MAX))
		return START_BYTES;
	return is_wanted || unpacking->kept_bytes < SMALL_FILES_BYTES_MAX ? (size_t)member->size
									  : 0;
}

static int take(void *context, const struct member *member, struct wanted_bytes *out)
{
	struct unpacking *unpacking = context;
	size_t kept = bytes_to_keep(unpacking, member);

	unpacking->kept_bytes += kept;
	return contents_add(&unpacking->contents, member, kept, out);
}

static int check_kept(const struct packed_file *file)
{
	if (file->content->kept == file->content->size)
		return 0;
	return fail(-EINVAL, "its file %s is too large, or lies among its programs", file->path);
}

static int add_bytes(const struct line *path, struct secret bytes, bool is_spelled,
		     struct unpacked *out)
{
	size_t start = 0;

	FOR_EACH (known, out->keys, out->key_count) {
		if (text_equal(known->path.text, path->text) &&
		    secret_equal(&(struct secret){ out->bytes + start, known->length }, &bytes))
			return 0;
		start += known->length;
	}
	if (out->key_count == UNPACK_KEYS_MAX || bytes.length > UNPACK_KEY_BYTES_MAX - start)
		return fail(-EINVAL, "it holds more than %d key files, or 1 MiB of them",
			    UNPACK_KEYS_MAX);
	memcpy(out->bytes + start, bytes.data, bytes.length);
	out->keys[out->key_count++] =
		(struct unpacked_key){ *path, is_spelled, start, bytes.length };
	return 0;
}

static int add_key(const struct packed_file *file, const struct key_file *key, struct unpacked *out)
{
	const struct packed_file *content = file->content;

	if (file->target || key->offset >= content->size)
		return 0;
	if (check_kept(file) < 0)
		return -EINVAL;
	return add_bytes(&key->path,
			 (struct secret){ content->bytes + key->offset,
					  (size_t)MIN(content->size - key->offset,
						      key->size ?: UINT64_MAX) },
			 false, out);
}

/* A copy that a later archive replaces can still be read. The one that boots comes first. */
static void add_named_keys(const struct contents *contents, const struct named_volume *lines,
			   size_t count, struct unpacked *out)
{
	FOR_EACH (line, lines, count)
		for (const struct packed_file *file = contents_find(contents, line->key.path.text);
		     file; file = file->earlier)
			failure_keep(&out->failure, add_key(file, &line->key, out));
}

/* An archive that starts nothing is there to bring files, and so any of those may be a key. */
static bool may_be_key(const struct unpacked *out, const char *path, const struct packed_file *file,
		       bool is_brought)
{
	const struct secret start = { file->content->bytes, file->content->kept };
	enum role role = programs_role_of(path, NULL);

	if (role != ROLE_NONE)
		return role == ROLE_KEY || role == ROLE_SEALED_KEY;
	is_brought &= !is_among_programs(path);
	if (!is_brought && !key_signs_in_name(path))
		return false;
	if (start.length < file->content->size)
		return !start.length || key_signs_in_content(&start);
	return is_brought ? key_signs_in_content(&start)
			  : key_signs_in_file(&out->system->volumes, path, &start);
}

static bool starts_image(const struct packed_file *file)
{
	return text_equal(file->path, "/init") ||
	       programs_role_of(file->path, NULL) == ROLE_PROGRAM;
}

static void add_unnamed_keys(const struct contents *contents, struct unpacked *out)
{
	const struct packed_file *end = contents->files + contents->count, *next = contents->files;
	bool part_starts = false;

	FOR_EACH (named, contents->files, contents->count) {
		const struct packed_file *file = named;

		if (named == next)
			for (part_starts = false; next < end && next->part == named->part; next++)
				part_starts = part_starts || starts_image(next);
		out->starts |= part_starts;
		if (named->target && !is_among_programs(named->path))
			file = contents_find(contents, named->path);
		if (file && may_be_key(out, named->path, file, !part_starts && !named->target))
			failure_keep(&out->failure,
				     add_key(file,
					     &(struct key_file){
						     .path = line_printf("%s", named->path) },
					     out));
	}
}

static bool is_file_system(const struct packed_file *file)
{
	const struct span start = { (const uint8_t *)file->bytes, file->kept };

	return span_number(start, 0, 4) == SQUASHFS_MAGIC ||
	       span_number(start, EROFS_MAGIC_OFFSET, 4) == EROFS_MAGIC;
}

/* Reads a file by its role. What it adds to the kernel's command line goes to `cmdline`. */
static int read_file(const struct contents *contents, const struct packed_file *named,
		     const struct cmdline_reader *reader, struct long_word *cmdline,
		     struct unpacked *out)
{
	uint32_t program = 0;
	enum role role = programs_role_of(named->path, &program);
	const struct packed_file *file;

	out->has_cryptsetup |= strstr(named->path, "cryptsetup") != NULL;
	if (role == ROLE_NESTED || is_file_system(named))
		return fail(-EINVAL, "its file %s is a file system, which kdfcal cannot read",
			    named->path);
	if (role == ROLE_SEALED_KEY)
		return extras_add_sealed_key(reader->extras, "", named->path);
	if (role == ROLE_PROGRAM)
		out->programs |= program;
	if (role != ROLE_TABLE && role != ROLE_CMDLINE)
		return 0;
	file = contents_find(contents, named->path);
	if (!file || (file != named && text_equal(file->path, named->path)))
		return 0;
	if (check_kept(file) < 0)
		return -EINVAL;
	if (role == ROLE_CMDLINE)
		words_append_lines(cmdline, file->content->bytes);
	else
		crypttab_parse(reader->root, named->path, file->content->bytes, reader->volumes);
	return 0;
}

static int copy_lines(const struct named_volumes *lines, size_t most, struct named_volume *out,
		      size_t *out_count)
{
	for (; *out_count < MIN(lines->count, most); ++*out_count)
		out[*out_count] = lines->all[*out_count];
	return lines->count > most ? fail(-EINVAL, "it has more than %zu lines for volumes", most)
				   : 0;
}

static void read_settings(const struct contents *contents, struct unpacked *out)
{
	CLEANUP(named_volumes_free) struct named_volumes volumes = { 0 };
	CLEANUP(extras_free) struct extras extras = { 0 };
	/* No file is found under a device. */
	struct root nowhere = { .directory = { "/dev/null" } };
	struct kernel_settings settings = { .keymap = out->system->kernel.keymap };
	const struct cmdline_reader reader = { &nowhere, &volumes, &extras, &settings,
					       .kind = LINE_OWN };
	struct long_word cmdline = { "" };
	struct failure *failure = &out->failure;

	FOR_EACH (named, contents->files, contents->count)
		failure_keep(failure, read_file(contents, named, &reader, &cmdline, out));
	cmdline_parse(&reader, "/etc/cmdline", cmdline.text);
	if (out->programs && !failure->code)
		keyboard_read_image(contents, settings.keymap.text, &out->layout);
	if (nowhere.problem_count)
		failure_keep(failure, fail(-EINVAL, "its %s: %s", nowhere.problems->path.text,
					   nowhere.problems->cause.text));
	failure_keep(failure,
		     copy_lines(&volumes, UNPACK_VOLUMES_MAX, out->volumes, &out->volume_count));
	add_named_keys(contents, volumes.all, volumes.count, out);
	add_named_keys(contents, extras.lines.all, extras.lines.count, out);
	/* The volumes have their own lines. */
	for (size_t i = extras.lines.count; i-- > 0;)
		if (extras.lines.all[i].on_cmdline)
			extras.lines.all[i] = extras.lines.all[--extras.lines.count];
	failure_keep(failure,
		     copy_lines(&extras.lines, UNPACK_EXTRAS_MAX, out->extras, &out->extra_count));
	FOR_EACH (key, extras.keys, extras.key_count)
		failure_keep(failure,
			     extras_check_key(key)
				     ?: add_bytes((struct line[]){ line_printf("%s", key->name) },
						  *key->bytes, true, out));
}

/* Returns 1 if the file holds no archive. */
static int read_archives(struct unpacking *unpacking)
{
	const struct unpacked *task = unpacking->out;
	CLEANUP(close_fd) int fd = root_open_file(&task->system->root, task->file->path.text);
	struct walker walker = { take, unpacking, 0 };
	struct stat file;
	struct pe pe;
	int r = 0;

	if (fd < 0)
		return -EINVAL;
	if (fstat(fd, &file) < 0)
		return fail(-EINVAL, "%s", strerror(errno));
	if (!pe_read(fd, &pe))
		return archive_walk(fd, (struct extent){ 0, (uint64_t)file.st_size }, &walker);
	for (size_t i = 0; r == 0 && i < pe.section_count; i++)
		if (text_equal(pe.sections[i].name.text, ".initrd") && pe.sections[i].extent.length)
			r = archive_walk(fd, pe.sections[i].extent, &walker);
	return r ?: !walker.parts;
}

static void keep_nothing(void *path)
{
	(void)path;
}

static int want_keys(struct unpacking *unpacking, const struct named_volumes *lines)
{
	FOR_EACH (line, lines->all, lines->count)
		if (!tsearch(line->key.path.text, &unpacking->named_keys, compare_texts))
			return fail_no_memory();
	return 0;
}

/* What comes before a part that cannot be read still counts. */
static int unpack_in_child(void *data)
{
	struct unpacked *out = data;
	const struct system *system = out->system;
	struct unpacking unpacking = { .out = out };
	const struct contents *contents = &unpacking.contents;
	int r = want_keys(&unpacking, &system->volumes)
			?: want_keys(&unpacking, &system->extras.lines);

	r = r ?: read_archives(&unpacking);
	out->is_other = r > 0;
	if (failure_keep(&out->failure, MIN(r, 0)) != -ENOMEM &&
	    failure_keep(&out->failure, contents_index(&unpacking.contents)) == 0) {
		read_settings(contents, out);
		add_named_keys(contents, system->volumes.all, system->volumes.count, out);
		add_named_keys(contents, system->extras.lines.all, system->extras.lines.count, out);
		add_unnamed_keys(contents, out);
	}
	tdestroy(unpacking.named_keys, keep_nothing);
	contents_free(&unpacking.contents);
	return 0;
}

int unpack_file(const struct system *system, const struct boot_file *file, struct unpacked **out)
{
	static bool has_warned;
	bool is_locked = false;
	struct child_task task = { unpack_in_child, calloc(1, sizeof(**out)), sizeof(**out),
				   "unpacking it", MEMORY_KIB_MAX };
	int r;

	*out = task.data;
	if (!*out)
		return fail_no_memory();
	(*out)->system = system;
	(*out)->file = file;
	r = mlock((*out)->bytes, sizeof((*out)->bytes));
	failure_keep(&(*out)->failure,
		     child_run_locked(&task, UNPACK_SECONDS_MAX * 1000, &is_locked));
	if ((*out)->key_count && (r < 0 || !is_locked) && !has_warned) {
		has_warned = true;
		notice("the keys in an initramfs could not be locked in memory (see ulimit -l), "
		       "and may be swapped out.");
	}
	return failure_raise(&(*out)->failure);
}

void unpacked_free(struct unpacked **unpacked)
{
	if (*unpacked) {
		explicit_bzero((*unpacked)->bytes, sizeof((*unpacked)->bytes));
		munlock((*unpacked)->bytes, sizeof((*unpacked)->bytes));
	}
	free(*unpacked);
}
