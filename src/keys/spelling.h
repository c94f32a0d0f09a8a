// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/secret.h"
#include "system/keyboard.h"

/* What becomes of a passphrase under another keyboard layout. It is UTF-8, and plain text. */

/* From the best to the worst. */
enum typing {
	TYPING_SAME,
	TYPING_UNKNOWN,
	TYPING_MOVED,      /* the keys that give it on the system give something else there */
	TYPING_IMPOSSIBLE, /* no keys give it there */
};

enum typing spelling_of_character(const struct layout *own, const struct layout *prompt,
				  uint32_t character);

/* That of its worst character. */
enum typing spelling_judge(const struct layout *own, const struct layout *prompt,
			   const struct secret *passphrase);

/* What its keys under `from` give under `to`. Returns 1, 0 if that is not known, or a failure. */
int spelling_convert(const struct layout *from, const struct layout *to,
		     const struct secret *passphrase, struct secret *out);
