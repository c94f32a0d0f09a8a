// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/macros.h"

/* The longest line that a prompt at a terminal reads. */
#define TERMINAL_BYTES_MAX 512

struct secret;

/*
 * Reads a key by cryptsetup's rules. `path` is NULL for standard input, and a `size` of 0 is all of
 * the rest. With `one_line`, the key ends at the first line feed.
 */
int key_file_read(const char *path, uint64_t offset, uint64_t size, bool one_line,
		  struct secret *out);

/* What GRUB's prompt makes of a key. */
enum key_form {
	KEY_PASSPHRASE, /* it takes it: up to 254 printable ASCII characters */
	KEY_LONG_WORD,  /* the same, but it is most likely hex or base64 */
	KEY_NON_ASCII,  /* a short line of text, which not every GRUB takes */
	KEY_NO_TEXT,    /* none takes it, as with a newline in it */
};

enum key_form key_form_of(const struct secret *key);

/* Whether Linux's prompt may take it: a line of up to 512 bytes, with no control but the tab. */
bool key_is_one_line(const struct secret *key);

/* Whether it is also what a keyboard gives: printable UTF-8, without a byte order mark. */
bool key_is_plain_text(const struct secret *key);

/* The length of the LF, CRLF or CR that ends the key, as an editor or echo may have added it. */
size_t key_line_end_length(const struct secret *key);
