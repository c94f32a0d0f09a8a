// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/entries.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/textfile.h"
#include "system/boot_files.h"
#include "system/places.h"
#include "system/words.h"

#define TEXT_BYTES_MAX (1 << 20)
#define START_BYTES 65536
#define BLANKS " \t"
#define QUOTES "\"'"
#define SEPARATORS BLANKS QUOTES ";=:"
#define ARCHIVE_COMMANDS " initrd initrd16 initrdefi initramfs module_path "

struct entry {
	const struct cmdline_reader *cmdline;
	struct system *system;
	const char *path;
	bool is_first;
	struct long_word parameters;
	bool has_root;
	struct long_word archives; /* their names */
};

/* Only the newest command line with a volume is sure to be for disks that are still there. */
static void parse_cmdline(const struct cmdline_reader *cmdline, const char *path, const char *text,
			  bool is_first)
{
	struct cmdline_reader reader = *cmdline;

	reader.kind = LINE_OTHER;
	if (is_first)
		reader.kind = cmdline->extras->has_own_line ? LINE_OLD : LINE_OWN;
	cmdline_parse(&reader, path, text);
}

static void end_cmdline(struct entry *entry)
{
	if (*entry->parameters.text)
		parse_cmdline(entry->cmdline, entry->path, entry->parameters.text, entry->is_first);
	entry->is_first &= !entry->has_root && !strchr(entry->parameters.text, '=');
	entry->has_root = false;
	*entry->parameters.text = '\0';
}

static void end_archives(struct entry *entry)
{
	if (*entry->archives.text)
		boot_files_expect(entry->system, entry->path, entry->archives.text);
	*entry->archives.text = '\0';
}

static void name_archives(struct entry *entry, const char *names, size_t length)
{
	struct line all = line_printf("%.*s", (int)MIN(length, MESSAGE_MAX), names);
	char *rest = all.text;

	if (strlen(entry->archives.text) + MESSAGE_MAX >= sizeof(entry->archives.text))
		end_archives(entry);
	for (const char *name; (name = strsep(&rest, BLANKS ",;\"'")) && *name != '#';)
		words_append(&entry->archives, name);
}

static bool opens_value(const char *next)
{
	return *next && strchr(QUOTES, *next) && strchr("=:", next[-1]);
}

/* The length up to a blank, the end of a command or of the `wrapper`, or a value's quote. */
static size_t plain_length(const char *text, char wrapper)
{
	size_t length = 0;

	for (; !strchr(BLANKS, text[length]) && text[length] != wrapper; length++)
		if ((text[length] == ';' && strchr(BLANKS, text[length + 1])) ||
		    opens_value(text + length))
			break;
	return length;
}

/* `wrapper` is the quote that is open around it, if any. Returns what follows it. */
static const char *copy_parameter(const char *next, char wrapper, struct long_word *out)
{
	words_append(out, "");
	for (;;) {
		size_t length = plain_length(next, wrapper), used = strlen(out->text);
		const char *quote = next + length, *end = NULL;

		if (opens_value(quote))
			end = strchr(quote + 1, *quote);
		snprintf(out->text + used, sizeof(out->text) - used, "%.*s\"%.*s\"", (int)length,
			 next, end ? (int)(end - quote - 1) : 0, quote + (end != NULL));
		if (!end)
			return quote;
		next = end + 1;
	}
}

static void copy_quoted(const char *next, char quote, struct long_word *out)
{
	words_append(out, line_printf("\"%.*s\"", (int)(strchrnul(next, quote) - next), next).text);
}

/* Returns the start of the next word, or NULL at a comment or the end. */
static const char *find_word(const char *line, const char *next, char *wrapper)
{
	for (; *next && strchr(SEPARATORS, *next); next++)
		if (strchr(QUOTES, *next) && (!*wrapper || *wrapper == *next))
			*wrapper = (char)(*wrapper ? '\0' : *next);
	if (*next == '#' && (next == line || strchr(BLANKS, next[-1])))
		return NULL;
	return *next ? next : NULL;
}

static bool is_archive_command(struct label word)
{
	for (char *letter = word.text; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	return text_is_among(word.text, ARCHIVE_COMMANDS);
}

/*
 * A word may follow a quote, or the name of a variable that holds the command line. Returns whether
 * the line starts with a command for archives.
 */
static bool read_line(struct entry *entry, const char *line)
{
	const char *next = line;
	char wrapper = '\0';

	for (bool is_first = true; (next = find_word(line, next, &wrapper)); is_first = false) {
		size_t length = strcspn(next, SEPARATORS);
		bool has_value = next[length] == '=';
		struct label word = { "" };

		/* Most words of most files need no closer look. */
		if (is_first || has_value || text_starts_with(next, "rd.") ||
		    text_starts_with(next, "crypt"))
			word = label_printf("%.*s%s", (int)MIN(length, sizeof(word.text) - 2), next,
					    has_value ? "=" : "");
		if (*word.text && (has_value || !text_starts_with(next, "luks")) &&
		    cmdline_reads(word.text)) {
			/* The quotes may be around a whole command line, or a key with blanks. */
			if (wrapper && next[-1] == wrapper && text_starts_with(next, "systemd."))
				copy_quoted(next, wrapper, &entry->parameters);
			next = copy_parameter(next, wrapper, &entry->parameters);
			continue;
		}
		next += length;
		entry->has_root |= text_equal(word.text, "root=");
		if (!*word.text || !*next || !is_archive_command(word))
			continue;
		name_archives(entry, next + 1, strcspn(next + 1, has_value ? BLANKS : ""));
		if (!has_value)
			return true;
	}
	return false;
}

/* Leaves lines that end in LF, and have only spaces and tabs for blanks. */
static void tidy(char *bytes, size_t length)
{
	for (char *next = bytes; next < bytes + length; next++) {
		size_t blank = 0;

		if (*next == '\\' && (next[1] == '\n' || next[1] == '\r'))
			blank = words_line_length(next);
		else if (text_starts_with(next, "\xc2\xa0"))
			blank = 2;
		memset(next, ' ', blank);
		if (!*next || *next == '\r' || *next == '\x1a')
			*next = '\n';
	}
}

void entries_parse(const struct cmdline_reader *cmdline, struct system *system, const char *path,
		   char *bytes, size_t length)
{
	/* The Boot Loader Specification has one entry in each file, and joins its lines. */
	bool is_one_entry = words_match_path(path, "entries/*.conf");
	struct entry entry = { cmdline, system, path, .is_first = true };

	tidy(bytes, length);
	for (const char *line; (line = strsep(&bytes, "\n"));) {
		bool may_go_on = read_line(&entry, line);

		if (!bytes || !is_one_entry)
			end_cmdline(&entry);
		if (!bytes || (!is_one_entry && !may_go_on))
			end_archives(&entry);
	}
}

/* Bytes that are no text do not stop it, since U-Boot's scripts and damaged files have some. */
static void read_text(const struct cmdline_reader *cmdline, struct system *system, const char *path)
{
	CLEANUP(close_fd) int fd = root_open_file(&system->root, path);
	CLEANUP(free_pointer) char *bytes = NULL;
	CLEANUP(free_pointer) char *text = NULL;
	struct stat file;
	ssize_t length;
	bool is_whole;

	if (fd < 0 || fstat(fd, &file) < 0)
		return;
	is_whole = file.st_size <= TEXT_BYTES_MAX;
	length = is_whole ? (ssize_t)file.st_size : START_BYTES;
	bytes = calloc((size_t)length + 1, 1);
	if (!bytes || pread(fd, bytes, (size_t)length, 0) != length) {
		root_record_problem(&system->root, path, "it cannot be read to its end");
		return;
	}
	if (textfile_decode(bytes, (size_t)length, &text) < 0)
		text = NULL;
	if (!is_whole && strstr(text ?: bytes, "root="))
		root_record_problem(&system->root, path, "it is a menu of more than 1 MiB");
	if (text) {
		size_t decoded = strlen(text);

		entries_parse(cmdline, system, path, text, decoded);
		explicit_bzero(text, decoded);
	} else {
		entries_parse(cmdline, system, path, bytes, (size_t)length);
	}
	explicit_bzero(bytes, (size_t)length);
}

/* Each profile of a unified kernel image may have a command line, and so has an add-on. */
static void read_program(const struct cmdline_reader *cmdline, struct system *system,
			 const char *path)
{
	CLEANUP(close_fd) int fd = root_open_file(&system->root, path);
	struct pe pe;

	if (!pe_read(fd, &pe))
		return;
	FOR_EACH (section, pe.sections, pe.section_count) {
		CLEANUP(free_pointer) char *text = NULL;

		if (!text_equal(section->name.text, ".cmdline"))
			continue;
		if (pe_load(fd, section, CMDLINE_BYTES_MAX, &text) < 0)
			root_record_problem(&system->root, path, "%s", failure_message());
		else
			parse_cmdline(cmdline, path, text, section == pe_find(&pe, ".cmdline"));
	}
}

struct listing {
	bool takes_text;
	struct listed {
		char *path;
		time_t time;
	} * files;
	size_t count;
};

static void list_file(struct system *system, const char *path, void *context)
{
	struct listing *listing = context;
	CLEANUP(close_fd) int fd = root_open_file(&system->root, path);
	char start[512];
	ssize_t length = pread(fd, start, sizeof(start), 0);
	bool is_wanted =
		length > 1 && (listing->takes_text ? textfile_looks_like_text(start, (size_t)length)
						   : memcmp(start, "MZ", 2) == 0);
	struct listed listed = { 0 };
	struct stat file;

	explicit_bzero(start, sizeof(start));
	if (!is_wanted || fstat(fd, &file) < 0)
		return;
	listed = (struct listed){ strdup(path), file.st_mtime };
	if (listed.path && ARRAY_APPEND(listing->files, listing->count)) {
		listing->files[listing->count - 1] = listed;
		return;
	}
	free(listed.path);
	root_record_problem(&system->root, path, "out of memory");
}

static int compare_age(const void *a, const void *b)
{
	const struct listed *one = a, *other = b;

	return (one->time < other->time) - (one->time > other->time)
		       ?: strcmp(one->path, other->path);
}

static void read_all(const struct cmdline_reader *cmdline, struct system *system, bool takes_text)
{
	struct listing listing = { .takes_text = takes_text };

	places_walk(system, list_file, &listing);
	if (listing.files)
		qsort(listing.files, listing.count, sizeof(*listing.files), compare_age);
	FOR_EACH (file, listing.files, listing.count) {
		(takes_text ? read_text : read_program)(cmdline, system, file->path);
		free(file->path);
	}
	free(listing.files);
}

void entries_read_programs(const struct cmdline_reader *cmdline, struct system *system)
{
	read_all(cmdline, system, false);
}

void entries_read_texts(const struct cmdline_reader *cmdline, struct system *system)
{
	read_all(cmdline, system, true);
}
