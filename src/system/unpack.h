// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "system/system.h"

#define UNPACK_SECONDS_MAX 60
#define UNPACK_VOLUMES_MAX 128
#define UNPACK_EXTRAS_MAX 16
#define UNPACK_KEYS_MAX 32
#define UNPACK_KEY_BYTES_MAX (1 << 20)

/* What one initramfs says. It holds keys, and so is treated as a secret. */
struct unpacked {
	const struct system *system;
	const struct boot_file *file;

	bool is_other;        /* the file holds something else than archives */
	bool starts;          /* it has the /init that the kernel runs, or a program */
	bool has_cryptsetup;  /* or its library */
	uint32_t programs;    /* those of programs.h that it holds */
	struct layout layout; /* of their prompt */
	struct named_volume volumes[UNPACK_VOLUMES_MAX];
	size_t volume_count;
	struct named_volume extras[UNPACK_EXTRAS_MAX];
	size_t extra_count;
	struct unpacked_key {
		struct line path;
		bool is_spelled;
		size_t start, length; /* in the bytes */
	} keys[UNPACK_KEYS_MAX];
	size_t key_count;
	struct failure failure;
	char bytes[UNPACK_KEY_BYTES_MAX];
};

/* Reads the file once, in a child process. After a failure, `out` has what could be read. */
int unpack_file(const struct system *system, const struct boot_file *file, struct unpacked **out);
void unpacked_free(struct unpacked **unpacked);
