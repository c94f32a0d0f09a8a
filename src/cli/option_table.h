// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "cli/options.h"

/* Each kind fills a field of one type. */
enum option_kind {
	OPTION_FLAG,    /* bool */
	OPTION_TEXT,    /* const char * */
	OPTION_TEXTS,   /* struct texts */
	OPTION_VALUE,   /* uint64_t */
	OPTION_LIST,    /* struct list */
	OPTION_DECIMAL, /* double */
	OPTION_CHOICE,  /* uint64_t: the index among the words of `argument` */
};

struct option_row {
	const char *name;
	const char *argument;
	unsigned int commands;
	const char *help;
	enum option_kind kind;
	size_t offset;
	value_parser *parse;
	uint64_t least, most; /* 0 for `most` leaves the limit to the parser */
	char letter;
};

#define OPTIONS_MAX 96

/* NULL past the last. */
const struct option_row *option_row_at(size_t index);

/* What to say to someone who typed an option of cryptsetup's that means something else, or NULL. */
const char *option_hint(const char *name);
