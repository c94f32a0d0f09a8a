// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/device.h"
#include "luks/header.h"

/* What libcryptsetup's calls do not tell of a LUKS1 header, and the place of a journal in one. */

#define LUKS1_HEADER_BYTES 1024
#define LUKS1_FIELDS_BYTES 592 /* of those, the rest being padding */

/* Adds the salts, the digest's iterations and any journal, which appears as token 0. */
int luks1_complete(const struct device *device, struct header *header);

/*
 * LUKS1 has no tokens, so a journal lies in the unused bytes between the header and the first
 * keyslot. They hold two records, which are written in turn, so that a torn write leaves the one
 * before.
 */
struct luks1_record {
	uint64_t offset;
	char bytes[(LUKS1_KEYSLOTS_OFFSET - LUKS1_HEADER_BYTES) / 2];
};

/* The record with this sequence number. Without a `journal`, it is the empty one in that place. */
int luks1_make_record(uint64_t sequence, json_object *journal, struct luks1_record *out);

struct luks1_range {
	uint64_t offset;
	size_t length;
};

#define LUKS1_KEYSLOT_RANGES 3

/* Its key material, its iterations with its salt, and its state. Returns the library's code. */
int luks1_keyslot_ranges(struct crypt_device *context, int number,
			 struct luks1_range out[LUKS1_KEYSLOT_RANGES]);

/* Notes whether there is a table of luksmeta behind the keyslots, and which of them it names. */
int luks1_read_luksmeta(const struct device *device, struct header *header);
