// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/archive.h"

#include "config.h"

#define CPIO_MAGIC "07070"
#define LZ4_LEGACY_MAGIC 0x184c2102
#define UIMAGE_MAGIC 0x56190527
#define UIMAGE_HEADER_BYTES 64
#define ZSTD_MAGIC 0xfd2fb528

static bool starts_cpio(struct span start)
{
	return text_starts_with(span_label(start, 0).text, CPIO_MAGIC);
}

/* The formats of Linux's lib/decompress.c, and lz4's newer one. */
static bool starts_compressed(struct span start)
{
	static const struct {
		uint32_t number;
		size_t width;
	} magics[] = { { 0x8b1f, 2 },           { 0x685a42, 3 },   { 0x00005d, 3 },
		       { 0x587a37fd, 4 },       { 0x4f5a4c89, 4 }, { 0x184d2204, 4 },
		       { LZ4_LEGACY_MAGIC, 4 }, { ZSTD_MAGIC, 4 } };

	FOR_EACH (magic, magics, ARRAY_SIZE(magics))
		if (span_number(start, 0, magic->width) == magic->number)
			return true;
	return false;
}

enum archive_sign archive_sign_of(struct span start)
{
	size_t offset = span_number(start, 0, 4) == UIMAGE_MAGIC ? UIMAGE_HEADER_BYTES : 0;

	while (offset < start.length && !start.data[offset])
		offset++;
	/* Padding may go on past the start. */
	if (offset >= start.length)
		return start.length ? ARCHIVE_MAYBE : ARCHIVE_NOT;
	start = span_part(start, offset, start.length - offset);
	if (starts_cpio(start))
		return ARCHIVE_SURELY;
	return starts_compressed(start) ? ARCHIVE_MAYBE : ARCHIVE_NOT;
}

#if HAVE_LIBARCHIVE
#include <archive.h>
#include <archive_entry.h>

#define BLOCK_BYTES 65536
#define BOOTCONFIG_MAGIC "#BOOTCONFIG\n"
#define BOOTCONFIG_BYTES_MAX 32768
#define LZ4_BLOCK_BYTES_MAX ((8 << 20) + (8 << 20) / 255 + 16)

/* The bytes of a part of a file, or those that a decompressor makes. */
struct stream {
	int fd;
	uint64_t offset, end;
	struct archive *decompressor; /* or NULL */
	uint64_t *unpacked;           /* by all streams of the file */
	uint8_t block[BLOCK_BYTES];
	size_t start, length; /* what is left of the block */
	uint64_t given;       /* to the present reader */
};

static void stream_wipe(struct stream *stream)
{
	explicit_bzero(stream->block, sizeof(stream->block));
}

static void reader_free(struct archive **reader)
{
	archive_read_free(*reader);
}

static int refuse(struct archive *reader)
{
	return fail(-EINVAL, "%s", archive_error_string(reader) ?: "it is cut short or damaged");
}

/* Returns how many bytes are left of the block, which is 0 at the end, or a failure. */
static ssize_t fill(struct stream *stream)
{
	ssize_t count;

	if (stream->length)
		return (ssize_t)stream->length;
	if (stream->decompressor)
		count = archive_read_data(stream->decompressor, stream->block, BLOCK_BYTES);
	else
		count = pread(stream->fd, stream->block,
			      (size_t)MIN(BLOCK_BYTES, stream->end - stream->offset),
			      (off_t)stream->offset);
	if (count < 0 && stream->decompressor)
		return refuse(stream->decompressor);
	if (count < 0)
		return fail(-EINVAL, "%s", strerror(errno));
	stream->offset += (uint64_t)count;
	stream->start = 0;
	stream->length = (size_t)count;
	*stream->unpacked += (uint64_t)count;
	if (*stream->unpacked >> 30 >= ARCHIVE_GIB_MAX)
		return fail(-EINVAL, "it holds more than %d GiB", ARCHIVE_GIB_MAX);
	return count;
}

static la_ssize_t give(struct archive *reader, void *context, const void **out)
{
	struct stream *stream = context;
	ssize_t count = fill(stream);

	if (count < 0) {
		archive_set_error(reader, EINVAL, "%s", failure_message());
		return ARCHIVE_FATAL;
	}
	*out = stream->block + stream->start;
	stream->start += stream->length;
	stream->given += stream->length;
	stream->length = 0;
	return count;
}

static int take_member(struct walker *walker, struct archive *reader, struct archive_entry *entry)
{
	const char *name = archive_entry_pathname(entry);
	struct member member = { .size = (uint64_t)archive_entry_size(entry),
				 .target = archive_entry_symlink(entry),
				 .part = walker->parts };
	struct line path;
	struct wanted_bytes wanted = { 0 };
	int r;

	if (!name || (archive_entry_filetype(entry) != AE_IFREG && !member.target))
		return 0;
	r = path_printf(&path, "/%s", text_without(text_without(name, "./"), "/"));
	if (r < 0)
		return r;
	member.path = path.text;
	if (archive_entry_nlink(entry) > 1)
		member.inode = (uint64_t)archive_entry_ino64(entry) + 1;
	r = walker->visit(walker->context, &member, &wanted);
	if (r == 0 && wanted.length &&
	    archive_read_data(reader, wanted.place, wanted.length) != (la_ssize_t)wanted.length)
		return refuse(reader);
	return r;
}

/* Reads one archive, and leaves the stream just behind it. */
static int read_cpio(struct walker *walker, struct stream *stream)
{
	CLEANUP(reader_free) struct archive *reader = archive_read_new();
	struct archive_entry *entry;
	int status, r = 0;

	if (!reader)
		return fail_no_memory();
	archive_read_support_format_cpio(reader);
	stream->given = 0;
	walker->parts++;
	if (archive_read_open(reader, stream, NULL, give, NULL) != ARCHIVE_OK)
		return refuse(reader);
	while (r == 0 && (status = archive_read_next_header(reader, &entry)) == ARCHIVE_OK)
		r = take_member(walker, reader, entry);
	if (r < 0)
		return r;
	stream->length = (size_t)(stream->given - (uint64_t)archive_filter_bytes(reader, 0));
	if (status != ARCHIVE_EOF || stream->length > stream->start)
		return refuse(reader);
	stream->start -= stream->length;
	return 0;
}

/* Reads the archives and the padding between them. Returns 1 if something else follows. */
static int read_plain(struct walker *walker, struct stream *stream)
{
	for (;;) {
		ssize_t r = fill(stream);

		if (r <= 0)
			return (int)r;
		for (; stream->length && !stream->block[stream->start]; stream->length--)
			stream->start++;
		if (memcmp(stream->block + stream->start, CPIO_MAGIC,
			   MIN(stream->length, strlen(CPIO_MAGIC))) != 0)
			return 1;
		if (stream->length)
			r = read_cpio(walker, stream);
		if (r < 0)
			return (int)r;
	}
}

static uint64_t number_at(int fd, uint64_t offset, size_t width)
{
	uint8_t bytes[4] = { 0 };
	ssize_t count = pread(fd, bytes, width, (off_t)offset);

	return span_number((struct span){ bytes, (size_t)MAX(count, 0) }, 0, width);
}

/*
 * libarchive drops its last output if padding or another format follows a frame of zstd. So it gets
 * only the frame, whose end follows from the headers in RFC 8878.
 */
static uint64_t find_zstd_end(int fd, uint64_t offset, uint64_t end)
{
	static const uint8_t id_bytes[] = { 0, 1, 2, 4 }, size_bytes[] = { 0, 2, 4, 8 };
	uint64_t flags = number_at(fd, offset + 4, 1), block;
	bool is_single = flags & 0x20, has_checksum = flags & 4;

	offset += 5 + !is_single + id_bytes[flags & 3] + MAX(size_bytes[flags >> 6], is_single);
	do {
		block = number_at(fd, offset, 3);
		/* A block of one repeated byte holds that byte once. */
		offset += 3 + ((block >> 1 & 3) == 1 ? 1 : block >> 3);
	} while (block && !(block & 1) && offset < end);
	return MIN(offset + 4 * (uint64_t)has_checksum, end);
}

/* This format has no mark for its end. Linux stops at a length that no block can have. */
static uint64_t find_lz4_end(int fd, uint64_t offset, uint64_t end)
{
	while (offset < end) {
		uint64_t length = number_at(fd, offset, 4);

		if (length == LZ4_LEGACY_MAGIC)
			length = 0;
		else if (!length || length > LZ4_BLOCK_BYTES_MAX)
			return offset;
		offset += 4 + length;
	}
	return end;
}

/* Without a format's library, libarchive would run its program from the PATH, and says so. */
static int support_own_filters(struct archive *reader)
{
	static int (*const filters[])(struct archive *) = {
		archive_read_support_filter_bzip2, archive_read_support_filter_gzip,
		archive_read_support_filter_lz4,   archive_read_support_filter_lzma,
		archive_read_support_filter_lzop,  archive_read_support_filter_xz,
		archive_read_support_filter_zstd,
	};

	for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
		CLEANUP(reader_free) struct archive *trial = archive_read_new();

		if (!trial || !reader)
			return fail_no_memory();
		if (filters[i](trial) == ARCHIVE_OK)
			filters[i](reader);
	}
	return 0;
}

/* Reads the compressed part that comes next, and leaves the stream just behind it. */
static int read_compressed(struct walker *walker, struct stream *file)
{
	CLEANUP(reader_free) struct archive *reader = archive_read_new();
	CLEANUP(stream_wipe)
	struct stream inner = { .decompressor = reader, .unpacked = file->unpacked };
	uint64_t start = file->offset - file->length, end = file->end;
	uint8_t magic[4] = { 0 };
	struct archive_entry *entry;
	int r = support_own_filters(reader);

	if (r < 0)
		return r;
	if (pread(file->fd, magic, sizeof(magic), (off_t)start) < 0 ||
	    !starts_compressed((struct span){ magic, sizeof(magic) }))
		return 1;
	file->offset = start;
	file->length = 0;
	if (number_at(file->fd, start, 4) == ZSTD_MAGIC)
		file->end = find_zstd_end(file->fd, start, end);
	if (number_at(file->fd, start, 4) == LZ4_LEGACY_MAGIC)
		file->end = find_lz4_end(file->fd, start, end);
	archive_read_support_format_raw(reader);
	archive_read_support_format_empty(reader);
	if (archive_read_open(reader, file, NULL, give, NULL) != ARCHIVE_OK)
		return refuse(reader);
	if (archive_filter_count(reader) < 2)
		return fail(-EINVAL, "libarchive cannot unpack what starts at byte %llu",
			    (unsigned long long)start);
	r = archive_read_next_header(reader, &entry);
	if (r != ARCHIVE_OK && r != ARCHIVE_EOF)
		return refuse(reader);
	r = r == ARCHIVE_OK ? read_plain(walker, &inner) : 0;
	file->offset = start + (uint64_t)archive_filter_bytes(reader, -1);
	file->length = 0;
	file->end = end;
	return r;
}

/* The kernel's settings, their length, a checksum and the magic. A loader may pad that. */
static int leave_out_bootconfig(struct stream *file)
{
	size_t length = (size_t)MIN(file->end - file->offset, BOOTCONFIG_BYTES_MAX + 32);
	const struct span tail = { file->block, length };
	size_t end = length, magic = strlen(BOOTCONFIG_MAGIC);
	struct span settings;

	if (pread(file->fd, file->block, length, (off_t)(file->end - length)) != (ssize_t)length)
		return fail(-EINVAL, "it is cut short");
	while (end && end + 3 > length && !tail.data[end - 1])
		end--;
	if (end < magic + 8 || memcmp(tail.data + end - magic, BOOTCONFIG_MAGIC, magic) != 0)
		return 0;
	end -= magic + 8;
	settings = span_part(tail, end - span_number(tail, end, 4), span_number(tail, end, 4));
	if (!settings.data)
		return 0;
	file->end -= length - (size_t)(settings.data - tail.data);
	if (memmem(settings.data, settings.length, "luks", 4) ||
	    memmem(settings.data, settings.length, "crypt", 5))
		return fail(-EINVAL, "its bootconfig may be about volumes");
	return 0;
}

static int read_row(struct walker *walker, struct stream *file)
{
	size_t parts = walker->parts;
	int r;

	while ((r = read_plain(walker, file)) > 0) {
		uint64_t start = file->offset - file->length;

		r = read_compressed(walker, file);
		if (r > 0 && walker->parts > parts)
			return fail(-EINVAL, "what starts at byte %llu is of an unknown format",
				    (unsigned long long)start);
		if (r)
			return r;
	}
	if (r == 0 && file->offset < file->end)
		return fail(-EINVAL, "it is cut short");
	return r ?: walker->parts == parts;
}

int archive_walk(int fd, struct extent extent, struct walker *walker)
{
	uint64_t unpacked = 0;
	CLEANUP(stream_wipe)
	struct stream file = { fd, extent.offset, extent.offset + extent.length,
			       .unpacked = &unpacked };
	struct failure of_end = { 0 };

	/* U-Boot's tools put a header of their own in front. */
	if (extent.length >= UIMAGE_HEADER_BYTES && number_at(fd, file.offset, 4) == UIMAGE_MAGIC)
		file.offset += UIMAGE_HEADER_BYTES;
	failure_keep(&of_end, leave_out_bootconfig(&file));
	return read_row(walker, &file) ?: failure_raise(&of_end);
}

#else

int archive_walk(int fd, struct extent extent, struct walker *walker)
{
	(void)fd, (void)extent, (void)walker;
	return fail(-EINVAL, "this kdfcal is built without libarchive");
}

#endif
