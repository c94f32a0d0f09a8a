// SPDX-License-Identifier: GPL-2.0-or-later
#include "luks/luks1.h"

#include <endian.h>
#include <inttypes.h>
#include <libcryptsetup.h>

#include "luks/journal.h"

/* From the LUKS1 On-Disk Format Specification. */
#define DIGEST_ITERATIONS_OFFSET 164
#define KEYSLOT_TABLE_OFFSET 208
#define KEYSLOT_ENTRY_BYTES 48
#define ITERATIONS_IN_ENTRY 4
#define SALT_IN_ENTRY 8
#define MATERIAL_IN_ENTRY 40

/* From libluksmeta: a magic, a version and a checksum, and then entries that start with a UUID. */
#define LUKSMETA_MAGIC "LUKSMETA"
#define LUKSMETA_ALIGNMENT 4096
#define LUKSMETA_ENTRIES_OFFSET 16
#define LUKSMETA_ENTRY_BYTES 32

#define RECORD_BYTES sizeof(((struct luks1_record *)NULL)->bytes)
#define CHECKSUM_DIGITS 8

/* FNV-1a. It only has to show a torn write. */
static struct label checksum(const char *text)
{
	uint32_t sum = 2166136261U;

	for (; *text; text++)
		sum = (sum ^ (unsigned char)*text) * 16777619U;
	return label_printf("%0*" PRIx32, CHECKSUM_DIGITS, sum);
}

int luks1_make_record(uint64_t sequence, json_object *journal, struct luks1_record *out)
{
	CLEANUP(json_release) json_object *object = json_object_new_object();
	const char *text;

	*out = (struct luks1_record){ LUKS1_HEADER_BYTES + sequence % 2 * RECORD_BYTES, "" };
	if (!journal)
		return 0;
	json_set_count(object, "sequence", (int64_t)sequence);
	json_object_object_add(object, JOURNAL_TOKEN_TYPE, json_object_get(journal));
	text = json_object_to_json_string_ext(object, JSON_C_TO_STRING_PLAIN);
	if (snprintf(out->bytes, RECORD_BYTES, "%s%s", checksum(text).text, text) >=
	    (int)RECORD_BYTES)
		return fail(-ENODEV, "the journal is too long for a LUKS1 header");
	return 0;
}

static void read_record(const char *bytes, unsigned int place, struct header *header)
{
	const char *text = bytes + CHECKSUM_DIGITS;
	bool is_whole = memchr(text, '\0', RECORD_BYTES - CHECKSUM_DIGITS) &&
			memcmp(bytes, checksum(text).text, CHECKSUM_DIGITS) == 0;
	CLEANUP(json_release) json_object *object = is_whole ? json_tokener_parse(text) : NULL;
	json_object *journal = json_get(object, JOURNAL_TOKEN_TYPE, json_type_object);
	int64_t sequence = json_get_count(object, "sequence");

	if (!journal || sequence <= (int64_t)header->sequence || sequence > UINT32_MAX ||
	    sequence % 2 != place)
		return;
	header->sequence = (uint64_t)sequence;
	header->tokens[0].type = label_printf(JOURNAL_TOKEN_TYPE);
	json_object_object_add(json_set_object(header->metadata, "tokens"), "0",
			       json_object_get(journal));
}

static struct label hexadecimal(const char *bytes)
{
	struct label label = { "" };

	for (size_t i = 0; 2 * i + 2 < sizeof(label.text); i++)
		snprintf(label.text + 2 * i, 3, "%02x", (unsigned char)bytes[i]);
	return label;
}

int luks1_complete(const struct device *device, struct header *header)
{
	char bytes[LUKS1_KEYSLOTS_OFFSET] = "";
	ssize_t count = device_read(device, 0, bytes, sizeof(bytes));
	uint32_t iterations;

	if (count < 0)
		return (int)count;
	memcpy(&iterations, bytes + DIGEST_ITERATIONS_OFFSET, sizeof(iterations));
	FOR_EACH_KEYSLOT (keyslot, header) {
		keyslot->digest_iterations = be32toh(iterations);
		keyslot->salt = hexadecimal(bytes + KEYSLOT_TABLE_OFFSET + SALT_IN_ENTRY +
					    (size_t)keyslot->number * KEYSLOT_ENTRY_BYTES);
	}
	header->metadata = json_object_new_object();
	if (!header->metadata)
		return fail_no_memory();
	json_object_object_add(header->metadata, "fields",
			       json_object_new_string_len(bytes, LUKS1_FIELDS_BYTES));
	for (unsigned int place = 0; header->has_room_for_journal && place < 2; place++)
		read_record(bytes + LUKS1_HEADER_BYTES + place * RECORD_BYTES, place, header);
	return 0;
}

int luks1_keyslot_ranges(struct crypt_device *context, int number,
			 struct luks1_range out[LUKS1_KEYSLOT_RANGES])
{
	uint64_t entry = KEYSLOT_TABLE_OFFSET + (uint64_t)number * KEYSLOT_ENTRY_BYTES;
	uint64_t offset = 0, length = 0;
	int r = crypt_keyslot_area(context, number, &offset, &length);

	out[0] = (struct luks1_range){ offset, (size_t)length };
	out[1] = (struct luks1_range){ entry + ITERATIONS_IN_ENTRY,
				       MATERIAL_IN_ENTRY - ITERATIONS_IN_ENTRY };
	out[2] = (struct luks1_range){ entry, ITERATIONS_IN_ENTRY };
	return r;
}

int luks1_read_luksmeta(const struct device *device, struct header *header)
{
	static const char no_uuid[16];
	char bytes[LUKSMETA_ENTRIES_OFFSET + LUKS1_KEYSLOTS * LUKSMETA_ENTRY_BYTES] = "";
	ssize_t count = device_read(device, roundup(header->luks1_end, LUKSMETA_ALIGNMENT), bytes,
				    sizeof(bytes));

	if (count < 0)
		return (int)count;
	header->has_luksmeta = memcmp(bytes, LUKSMETA_MAGIC, strlen(LUKSMETA_MAGIC)) == 0;
	for (size_t i = 0; header->has_luksmeta && i < LUKS1_KEYSLOTS; i++)
		if (memcmp(bytes + LUKSMETA_ENTRIES_OFFSET + i * LUKSMETA_ENTRY_BYTES, no_uuid,
			   sizeof(no_uuid)) != 0)
			header->luksmeta_keyslots |= 1U << i & header->used_numbers;
	return 0;
}
