// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/heap.h"

#include <malloc.h>

/* glibc starts with this, and raises it to each larger block that is freed, unless it is set. */
#define MMAP_THRESHOLD_BYTES (128 * 1024)

void heap_keep_freed_memory(void)
{
#ifdef __GLIBC__
	mallopt(M_MMAP_MAX, 0);
	mallopt(M_TRIM_THRESHOLD, -1);
#endif
}

void heap_keep_no_freed_memory(void)
{
#ifdef __GLIBC__
	mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD_BYTES);
#endif
}

void heap_give_freed_memory_back(void)
{
#ifdef __GLIBC__
	malloc_trim(0);
#endif
}
