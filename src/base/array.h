// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/failure.h"

/*
 * Adds a zeroed element to the heap array `items` of `count` elements, and returns it. The array
 * may move. Without memory, this records the failure and returns NULL.
 */
#define ARRAY_APPEND(items, count) \
	((__typeof__(items))array_append((void *)&(items), &(count), sizeof(__typeof__(*(items)))))

void *array_append(void *address_of_items, size_t *count, size_t item_size);

/* Sorts in ascending order. */
void array_sort_numbers(double *numbers, size_t count);
