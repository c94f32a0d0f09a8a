// SPDX-License-Identifier: GPL-2.0-or-later
#include "keys/spelling.h"

enum typing spelling_of_character(const struct layout *own, const struct layout *prompt,
				  uint32_t character)
{
	struct keystroke stroke;

	/* Every console has ASCII somewhere, and the US layout has no more. That needs no table. */
	if (character > '~' &&
	    (prompt->keys.group_count ? !keymap_may_give(&prompt->keys, character)
				      : layout_is_us(prompt)))
		return TYPING_IMPOSSIBLE;
	if (layout_equal(own, prompt))
		return TYPING_SAME;
	if (!own->keys.group_count || !prompt->keys.group_count)
		return TYPING_UNKNOWN;
	if (keymap_find(&own->keys, character, &stroke) &&
	    keymap_at(&prompt->keys, stroke) == character)
		return TYPING_SAME;
	return TYPING_MOVED;
}

enum typing spelling_judge(const struct layout *own, const struct layout *prompt,
			   const struct secret *passphrase)
{
	enum typing worst = TYPING_SAME;

	for (size_t i = 0; i < passphrase->length;) {
		uint32_t character = 0;

		i += text_decode(passphrase->data + i, &character) ?: 1;
		worst = MAX(worst, spelling_of_character(own, prompt, character));
	}
	return worst;
}

int spelling_convert(const struct layout *from, const struct layout *to,
		     const struct secret *passphrase, struct secret *out)
{
	int r = secret_allocate(out, passphrase->length * KEYMAP_CHARACTER_BYTES);

	if (r < 0)
		return r;
	out->length = 0;
	for (size_t i = 0; i < passphrase->length;) {
		struct keystroke stroke;
		uint32_t character = 0;

		i += text_decode(passphrase->data + i, &character) ?: 1;
		if (!keymap_find(&from->keys, character, &stroke) || !keymap_at(&to->keys, stroke))
			return 0;
		out->length += keymap_encode(keymap_at(&to->keys, stroke), out->data + out->length);
	}
	return 1;
}
