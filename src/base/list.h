// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/units.h"

#define LIST_MAX 100000

/* Stands for a number that was not given. */
#define UNSET UINT64_MAX

static inline uint64_t value_or(uint64_t value, uint64_t fallback)
{
	return value == UNSET ? fallback : value;
}

#define TEXTS_MAX 64

struct texts {
	const char *items[TEXTS_MAX];
	size_t count;
};

struct list {
	uint64_t *values;
	size_t count;
};

/*
 * Parses comma-separated values and ranges: `4..31`, `10M..50M+10M`, `128K..2Gx2`.
 * The caller frees the list, also after a failure.
 */
int list_parse(const char *text, value_parser *parse, struct list *list);
/* Adds a value to an ascending list, unless it is there. */
int list_insert(struct list *list, uint64_t value);
void list_free(struct list *list);

/* The list's first value, or `fallback` if it is empty. */
static inline uint64_t list_first(const struct list *list, uint64_t fallback)
{
	return list->count ? list->values[0] : fallback;
}
