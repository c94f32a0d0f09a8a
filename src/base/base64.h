// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/macros.h"

#define BASE64_STANDARD "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
#define BASE64_BCRYPT "./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
#define BASE64_CRYPT "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

/* RFC 4648 and bcrypt put the high bits first, and the other crypt(3) methods the low bits. */
enum bit_order {
	HIGH_BITS_FIRST,
	LOW_BITS_FIRST,
};

/* Decodes until a character outside the alphabet, or until `size` bytes. Returns the length. */
size_t base64_decode(const char *text, const char *alphabet, enum bit_order order, uint8_t *bytes,
		     size_t size);
