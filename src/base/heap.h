// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

/* What the allocator does with a KDF's freed memory. Only glibc can be told. */

/* From now on it stays in this process, for the next derivation. */
void heap_keep_freed_memory(void);

/* From now on it goes back to the kernel at once. glibc would otherwise keep up to 64 MiB. */
void heap_keep_no_freed_memory(void);

void heap_give_freed_memory_back(void);
