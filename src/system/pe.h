// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/text.h"

/* Untrusted bytes. Whatever lies outside a span reads as empty, or as 0. */
struct span {
	const uint8_t *data;
	size_t length;
};

struct span span_part(struct span span, uint64_t offset, uint64_t length);

/* A little-endian number of up to 8 bytes. */
uint64_t span_number(struct span span, uint64_t offset, size_t width);

/* The text from there up to a zero byte or the end. */
struct label span_label(struct span span, uint64_t offset);

/* A part of a file. */
struct extent {
	uint64_t offset, length;
};

#define PE_SECTIONS_MAX 1024

/* The table of an EFI program. */
struct pe {
	size_t word_bytes; /* 4 or 8 */
	bool is_x86_64, is_signed;
	bool lacks_sections; /* its table is cut short, or is past the limit */
	struct pe_section {
		struct label name;
		struct extent extent;
	} sections[PE_SECTIONS_MAX];
	size_t section_count;
};

/* `start` is the start of a file. Returns false if that is no such program. */
bool pe_parse(struct span start, struct pe *out);
bool pe_read(int fd, struct pe *out);

/* The first section of that name, or NULL. */
const struct pe_section *pe_find(const struct pe *pe, const char *name);

/*
 * Reads that section, with a zero byte after it, unless it has more than `limit` bytes. The caller
 * frees `out_bytes`, which stays NULL if there is no such section.
 */
int pe_load(int fd, const struct pe_section *section, size_t limit, char **out_bytes);
