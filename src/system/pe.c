// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/pe.h"

/* From Microsoft's PE Format. */
#define HEADERS_BYTES_MAX 65536
#define SIGNATURE_POINTER 0x3c
#define COFF_BYTES 24
#define SECTION_BYTES 40
#define MACHINE_X86_64 0x8664
#define MAGIC_PE32 0x10b
#define CERTIFICATES_SIZE_IN_PE32 132
#define CERTIFICATES_SIZE_IN_PE64 148

struct span span_part(struct span span, uint64_t offset, uint64_t length)
{
	if (!span.data || offset > span.length || length > span.length - offset)
		return (struct span){ 0 };
	return (struct span){ span.data + offset, (size_t)length };
}

uint64_t span_number(struct span span, uint64_t offset, size_t width)
{
	struct span bytes = span_part(span, offset, width);
	uint64_t number = 0;

	for (size_t i = bytes.length; i > 0; i--)
		number = number << 8 | bytes.data[i - 1];
	return number;
}

struct label span_label(struct span span, uint64_t offset)
{
	struct label label = { "" };

	if (offset < span.length)
		memcpy(label.text, span.data + offset,
		       MIN(span.length - (size_t)offset, sizeof(label.text) - 1));
	return label;
}

static struct pe_section parse_section(struct span entry)
{
	uint64_t in_memory = span_number(entry, 8, 4), in_file = span_number(entry, 16, 4);

	/* The size in the file includes padding. */
	if (in_memory)
		in_file = MIN(in_file, in_memory);
	return (struct pe_section){ span_label(span_part(entry, 0, 8), 0),
				    { span_number(entry, 20, 4), in_file } };
}

bool pe_parse(struct span start, struct pe *out)
{
	uint64_t coff = span_number(start, SIGNATURE_POINTER, 4);
	struct span optional =
		span_part(start, coff + COFF_BYTES, span_number(start, coff + 20, 2));
	uint64_t table = coff + COFF_BYTES + optional.length;
	bool is_32 = span_number(optional, 0, 2) == MAGIC_PE32;

	if (!text_starts_with(span_label(start, 0).text, "MZ") ||
	    !text_equal(span_label(start, coff).text, "PE"))
		return false;
	out->word_bytes = is_32 ? 4 : 8;
	out->is_x86_64 = span_number(start, coff + 4, 2) == MACHINE_X86_64;
	out->is_signed = span_number(
		optional, is_32 ? CERTIFICATES_SIZE_IN_PE32 : CERTIFICATES_SIZE_IN_PE64, 4);
	out->section_count = MIN(span_number(start, coff + 6, 2), PE_SECTIONS_MAX);
	out->lacks_sections = out->section_count < span_number(start, coff + 6, 2) ||
			      !span_part(start, table, out->section_count * SECTION_BYTES).data;
	for (size_t i = 0; i < out->section_count; i++)
		out->sections[i] =
			parse_section(span_part(start, table + i * SECTION_BYTES, SECTION_BYTES));
	return true;
}

bool pe_read(int fd, struct pe *out)
{
	uint8_t start[HEADERS_BYTES_MAX];
	ssize_t length = pread(fd, start, 2, 0);

	if (length != 2 || memcmp(start, "MZ", 2) != 0)
		return false;
	length = pread(fd, start, sizeof(start), 0);
	return length > 0 && pe_parse((struct span){ start, (size_t)length }, out);
}

const struct pe_section *pe_find(const struct pe *pe, const char *name)
{
	for (size_t i = 0; i < pe->section_count; i++)
		if (text_equal(pe->sections[i].name.text, name))
			return &pe->sections[i];
	return NULL;
}

int pe_load(int fd, const struct pe_section *section, size_t limit, char **out_bytes)
{
	size_t length;

	if (!section)
		return 0;
	if (section->extent.length > limit)
		return fail(-EINVAL, "its section %s has more than %zu bytes", section->name.text,
			    limit);
	length = (size_t)section->extent.length;
	*out_bytes = calloc(length + 1, 1);
	if (!*out_bytes)
		return fail_no_memory();
	if (pread(fd, *out_bytes, length, (off_t)section->extent.offset) != (ssize_t)length)
		return fail(-EINVAL, "its section %s is cut short", section->name.text);
	return 0;
}
