// SPDX-License-Identifier: GPL-2.0-or-later
#include "luks/header.h"

#include "kdf/libcryptsetup.h"

/* Keyslots and tokens are named by decimal strings. Returns -1 for any that is out of range. */
static int number_in(const char *text)
{
	char *end;
	long number = strtol(text, &end, 10);

	if (end == text || *end || number < 0 || number >= KEYSLOTS_MAX)
		return -1;
	return (int)number;
}

static uint32_t keyslots_of(json_object *owner)
{
	json_object *numbers = json_get(owner, "keyslots", json_type_array);
	uint32_t mask = 0;

	for (size_t i = 0; i < json_length(numbers); i++) {
		int number = number_in(json_text_at(numbers, i));

		if (number >= 0)
			mask |= 1U << number;
	}
	return mask;
}

static uint32_t count_in(json_object *object, const char *key)
{
	/* fmax() also turns the NAN of a missing member into 0. */
	return (uint32_t)fmin(fmax(json_get_number(object, key), 0), UINT32_MAX);
}

static void read_digest(json_object *digests, struct keyslot *keyslot)
{
	json_object_object_foreach (digests, id, digest) {
		(void)id;
		if (!(keyslots_of(digest) & 1U << keyslot->number))
			continue;
		keyslot->bound = json_length(json_get(digest, "segments", json_type_array)) > 0;
		TEXT_COPY(keyslot->digest_hash.text, json_get_text(digest, "hash"));
		keyslot->digest_iterations = count_in(digest, "iterations");
	}
}

static bool read_luks2_keyslot(json_object *object, struct keyslot *out)
{
	json_object *kdf = json_get(object, "kdf", json_type_object);
	json_object *area = json_get(object, "area", json_type_object);
	json_object *stripes = json_get(object, "af", json_type_object);
	int64_t priority = json_get_count(object, "priority");
	struct kdf_cost *cost = &out->kdf.cost;

	if (!text_equal(json_get_text(object, "type"), "luks2") ||
	    !keyslot_parse_type(json_get_text(kdf, "type"), &out->kdf.family))
		return false;
	if (out->kdf.family == KDF_PBKDF2) {
		out->kdf.hash = label_of(json_get_text(kdf, "hash"));
		cost->t_cost = count_in(kdf, "iterations");
		cost->threads = 1;
	} else {
		out->kdf.hash = label_of(json_get_text(stripes, "hash"));
		cost->t_cost = count_in(kdf, "time");
		cost->memory_kib = cost->m_cost = count_in(kdf, "memory");
		cost->threads = count_in(kdf, "cpus");
	}
	cost->output_length = count_in(area, "key_size");
	out->area_offset = strtoull(json_get_text(area, "offset"), NULL, 10);
	out->area_length = strtoull(json_get_text(area, "size"), NULL, 10);
	TEXT_COPY(out->salt.text, json_get_text(kdf, "salt"));
	TEXT_COPY(out->cipher.text, json_get_text(area, "encryption"));
	out->priority = PRIORITY_NORMAL;
	if (priority > PRIORITY_PREFER)
		out->priority = PRIORITY_IGNORE;
	else if (priority >= 0)
		out->priority = (enum priority)priority;
	return true;
}

static void read_tokens(json_object *tokens, struct header *header)
{
	json_object_object_foreach (tokens, id, token) {
		const char *type = json_get_text(token, "type");
		int number = number_in(id);

		if (number >= 0)
			header->tokens[number] =
				(struct token){ label_of(*type ? type : "?"), keyslots_of(token) };
	}
}

static void read_keyslots(json_object *keyslots, json_object *digests, struct header *header)
{
	json_object_object_foreach (keyslots, id, object) {
		struct keyslot keyslot = { .number = number_in(id) };

		if (keyslot.number < 0 || header_is_taken(header, keyslot.number))
			continue;
		header->used_numbers |= 1U << keyslot.number;
		if (!read_luks2_keyslot(object, &keyslot))
			continue;
		read_digest(digests, &keyslot);
		for (unsigned int token = 0; token < TOKENS_MAX; token++)
			keyslot.tokens |= (header->tokens[token].keyslots >> keyslot.number & 1)
					  << token;
		header->keyslots[header->keyslot_count++] = keyslot;
	}
}

/* From version 262, systemd hardens the PIN of a TPM. Its memory is in bytes. */
static struct kdf_cost pin_cost(json_object *token)
{
	double bytes = json_get_number(token, "tpm2_argon2id_memcost");
	uint32_t kib = (uint32_t)fmin(fmax(bytes / 1024, 0), UINT32_MAX);

	if (!text_equal(json_get_text(token, "type"), "systemd-tpm2") ||
	    !json_get_flag(token, "tpm2-pin"))
		return (struct kdf_cost){ 0 };
	return (struct kdf_cost){ .memory_kib = kib,
				  .m_cost = kib,
				  .t_cost = MAX(count_in(token, "tpm2_argon2id_iterations"), 1),
				  .threads = MAX(count_in(token, "tpm2_argon2id_lanes"), 1) };
}

static void read_pins(json_object *tokens, struct header *header)
{
	json_object_object_foreach (tokens, id, token) {
		const struct kdf_cost pin = pin_cost(token);

		(void)id;
		FOR_EACH (keyslot, header->keyslots, header->keyslot_count)
			if (keyslots_of(token) & 1U << keyslot->number &&
			    pin.memory_kib > keyslot->pin.memory_kib)
				keyslot->pin = pin;
	}
}

/* Other tools keep a token when they change a key, but never the keyslot's salt. */
static void read_marks(json_object *tokens, struct header *header)
{
	json_object_object_foreach (tokens, id, token) {
		struct label salt = label_printf("%s", json_get_text(token, "salt"));
		int own_number = number_in(id);
		int number = number_in(json_get_text(token, "keyslot"));
		struct keyslot *keyslot = (struct keyslot *)header_keyslot(header, number);

		if (own_number < 0 || json_get_count(token, "version") != 1 ||
		    !text_equal(json_get_text(token, "type"), MARK_TOKEN_TYPE))
			continue;
		if (keyslot && keyslot_is(keyslot, number, &salt))
			keyslot->is_marked_random = true;
		else
			header->stale_marks |= 1U << own_number;
	}
}

/* OPAL's flags and inline-hw-tags are permanent. A library that knows them changes keyslots. */
static void read_requirements(struct crypt_device *context, json_object *flags,
			      struct header *header)
{
	uint32_t known = 0;

	crypt_persistent_flags_get(context, CRYPT_FLAGS_REQUIREMENTS, &known);
	for (size_t i = 0; i < json_length(flags); i++) {
		const char *flag = json_text_at(flags, i);
		bool is_permanent =
			text_starts_with(flag, "opal") || text_equal(flag, "inline-hw-tags");

		if (is_permanent && !(known & CRYPT_REQUIREMENT_UNKNOWN))
			continue;
		header->requirement = label_printf("'%s'", flag);
		header->needs_newer_library = is_permanent;
		if (!is_permanent)
			return;
	}
}

static int read_luks2(struct crypt_device *context, struct header *header)
{
	json_object *keyslots, *digests, *tokens, *requirements;
	const char *text;

	if (crypt_dump_json(context, &text, 0) == 0)
		header->metadata = json_tokener_parse(text);
	keyslots = json_get(header->metadata, "keyslots", json_type_object);
	digests = json_get(header->metadata, "digests", json_type_object);
	tokens = json_get(header->metadata, "tokens", json_type_object);
	if (!keyslots || !digests || !tokens)
		return fail(-ENODEV, "the LUKS2 metadata cannot be read");
	read_tokens(tokens, header);
	read_keyslots(keyslots, digests, header);
	read_pins(tokens, header);
	read_marks(tokens, header);
	requirements = json_get(json_get(header->metadata, "config", json_type_object),
				"requirements", json_type_object);
	requirements = json_get(requirements, "mandatory", json_type_array);
	read_requirements(context, requirements, header);
	return 0;
}

static void read_luks1(struct crypt_device *context, struct header *header)
{
	const struct crypt_pbkdf_type *of_volume = crypt_get_pbkdf_type(context);

	if (of_volume)
		header->luks1_hash = label_of(of_volume->hash);
	header->has_room_for_journal = true;
	for (int number = 0; number < LUKS1_KEYSLOTS; number++) {
		struct keyslot *keyslot = &header->keyslots[header->keyslot_count];
		struct crypt_pbkdf_type pbkdf;
		uint64_t offset = 0, length = 0;

		crypt_keyslot_area(context, number, &offset, &length);
		header->luks1_end = MAX(header->luks1_end, offset + length);
		header->has_room_for_journal &= offset >= LUKS1_KEYSLOTS_OFFSET;
		if (crypt_keyslot_status(context, number) < CRYPT_SLOT_ACTIVE ||
		    crypt_keyslot_get_pbkdf(context, number, &pbkdf) < 0)
			continue;
		*keyslot = (struct keyslot){ .number = number,
					     .bound = true,
					     .kdf.family = KDF_PBKDF2,
					     .priority = PRIORITY_NORMAL,
					     .area_offset = offset,
					     .area_length = length,
					     .digest_hash = label_of(pbkdf.hash) };
		keyslot->kdf.hash = keyslot->digest_hash;
		keyslot->kdf.cost.t_cost = pbkdf.iterations;
		keyslot->kdf.cost.threads = 1;
		keyslot->kdf.cost.output_length = (uint32_t)crypt_get_volume_key_size(context);
		header->used_numbers |= 1U << number;
		header->keyslot_count++;
	}
}

int header_read(struct crypt_device *context, struct header *out)
{
	*out = (struct header){ .version = 2, .uuid = label_of(crypt_get_uuid(context)) };
	if (!text_equal(crypt_get_type(context), CRYPT_LUKS1))
		return read_luks2(context, out);
	out->version = 1;
	read_luks1(context, out);
	return 0;
}

struct header header_copy(const struct header *header)
{
	json_object_get(header->metadata);
	return *header;
}

void header_free(struct header *header)
{
	json_object_put(header->metadata);
	header->metadata = NULL;
}

/* Without its metadata, a LUKS1 header is only what a context of the library tells. */
static bool luks1_equal(const struct header *a, const struct header *b)
{
	bool equal = a->used_numbers == b->used_numbers;

	for (size_t i = 0; equal && i < a->keyslot_count; i++)
		equal = keyslot_same_cost(&a->keyslots[i].kdf, &b->keyslots[i].kdf);
	return equal && (!a->metadata || !b->metadata ||
			 json_object_equal(json_get(a->metadata, "fields", json_type_string),
					   json_get(b->metadata, "fields", json_type_string)));
}

bool header_equal(const struct header *a, const struct header *b)
{
	if (a->version != b->version || !text_equal(a->uuid.text, b->uuid.text))
		return false;
	return a->version == 1 ? luks1_equal(a, b) : json_object_equal(a->metadata, b->metadata);
}

const struct keyslot *header_keyslot(const struct header *header, int number)
{
	for (size_t i = 0; i < header->keyslot_count; i++)
		if (header->keyslots[i].number == number)
			return &header->keyslots[i];
	return NULL;
}

const struct keyslot *header_first_bound(const struct header *header)
{
	for (size_t i = 0; i < header->keyslot_count; i++)
		if (header->keyslots[i].bound)
			return &header->keyslots[i];
	return NULL;
}

int header_free_number(const struct header *header, bool highest)
{
	uint32_t unused = header_unused_numbers(header);

	if (unused == 0)
		return -1;
	return highest ? KEYSLOTS_MAX - 1 - __builtin_clz(unused) : __builtin_ctz(unused);
}

size_t header_order_tried(const struct header *header, const struct keyslot *out[KEYSLOTS_MAX])
{
	size_t count = 0;

	for (enum priority priority = PRIORITY_PREFER; priority > PRIORITY_IGNORE; priority--)
		for (size_t i = 0; i < header->keyslot_count; i++)
			if (header->keyslots[i].bound && header->keyslots[i].priority == priority)
				out[count++] = &header->keyslots[i];
	return count;
}

const char *header_token_type(const struct header *header, uint32_t tokens, const char *prefix)
{
	for (unsigned int i = 0; i < TOKENS_MAX; i++)
		if (tokens & 1U << i && text_starts_with(header->tokens[i].type.text, prefix))
			return header->tokens[i].type.text;
	return NULL;
}
