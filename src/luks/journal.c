// SPDX-License-Identifier: GPL-2.0-or-later
#include "luks/journal.h"

static json_object *stored_token(const struct header *header, int token)
{
	return json_get(json_get(header->metadata, "tokens", json_type_object),
			label_printf("%d", token).text, json_type_object);
}

static bool read_count(json_object *object, const char *key, int64_t most, uint32_t *out)
{
	int64_t count = json_get_count(object, key);

	*out = (uint32_t)count;
	return count >= 0 && count <= most;
}

static bool read_keyslot(json_object *token, const char *role, struct journal_keyslot *out)
{
	json_object *object = json_get(token, role, json_type_object);
	struct kdf_cost *cost = &out->kdf.cost;
	uint32_t number, priority;

	if (!keyslot_parse_type(json_get_text(object, "kdf"), &out->kdf.family) ||
	    !read_count(object, "number", KEYSLOTS_MAX - 1, &number) ||
	    !read_count(object, "priority", PRIORITY_PREFER, &priority) ||
	    !read_count(object, "memory_kib", UINT32_MAX, &cost->m_cost) ||
	    !read_count(object, "t_cost", UINT32_MAX, &cost->t_cost) ||
	    !read_count(object, "threads", UINT32_MAX, &cost->threads))
		return false;
	out->number = (int)number;
	out->priority = (enum priority)priority;
	cost->memory_kib = cost->m_cost;
	TEXT_COPY(out->salt.text, json_get_text(object, "salt"));
	TEXT_COPY(out->kdf.hash.text, json_get_text(object, "hash"));
	return true;
}

static bool read_fields(json_object *token, struct journal *journal)
{
	const char *operation = json_get_text(token, "operation");
	json_object *bindings = json_get(token, "bindings", json_type_object);

	journal->changes_key = text_equal(operation, "change-key");
	journal->is_retune = journal->changes_key || text_equal(operation, "retune");
	TEXT_COPY(journal->request.text, json_get_text(token, "request"));
	if (!journal->is_retune)
		return text_equal(operation, "add-key") &&
		       read_keyslot(token, "new", &journal->new);
	TEXT_COPY(journal->cipher.text, json_get_text(token, "cipher"));
	for (int i = 0; i < TOKENS_MAX; i++)
		TEXT_COPY(journal->bound_token_types[i].text,
			  json_get_text(bindings, label_printf("%d", i).text));
	journal->has_interim = read_keyslot(token, "interim", &journal->interim);
	return read_count(token, "cipher_key_length", UINT32_MAX, &journal->cipher_key_length) &&
	       read_keyslot(token, "old", &journal->old) &&
	       read_keyslot(token, "spare", &journal->spare) &&
	       read_keyslot(token, "new", &journal->new);
}

uint32_t journal_tokens(const struct header *header)
{
	uint32_t tokens = 0;

	for (unsigned int i = 0; i < TOKENS_MAX; i++)
		if (text_equal(header->tokens[i].type.text, JOURNAL_TOKEN_TYPE))
			tokens |= 1U << i;
	return tokens;
}

const char *journal_operation(const struct journal *journal)
{
	if (journal->changes_key)
		return "change-key";
	return journal->is_retune ? "retune" : "add-key";
}

struct label journal_place(const struct header *header, int token)
{
	if (header->version == 1)
		return label_printf("the LUKS1 header");
	return label_printf("token %d", token);
}

struct line journal_removal(const struct header *header, int token)
{
	if (header->version == 1)
		return line_printf("'cryptsetup luksHeaderBackup' and then 'luksHeaderRestore'");
	return line_printf("'cryptsetup token remove --token-id %d'", token);
}

int journal_read(const struct header *header, struct journal *out)
{
	uint32_t tokens = journal_tokens(header);
	json_object *token;

	*out = (struct journal){ .token = -1 };
	if (!tokens)
		return 0;
	out->token = __builtin_ctz(tokens);
	token = stored_token(header, out->token);
	if (json_get_count(token, "version") > JOURNAL_VERSION)
		return fail(-ENODEV,
			    "%s holds an unfinished write by a newer kdfcal; finish it with that",
			    journal_place(header, out->token).text);
	if (json_get_count(token, "version") < 1 || !read_fields(token, out))
		return fail(-ENODEV,
			    "%s should hold an unfinished write, but is malformed. Check the "
			    "keyslots, then drop it with %s.",
			    journal_place(header, out->token).text,
			    journal_removal(header, out->token).text);
	return 0;
}

static void set_keyslot(json_object *token, const char *role, const struct journal_keyslot *keyslot)
{
	json_object *object = json_set_object(token, role);

	json_set_count(object, "number", keyslot->number);
	json_set_text(object, "salt", keyslot->salt.text);
	json_set_text(object, "kdf", keyslot_type_name(keyslot->kdf.family));
	json_set_text(object, "hash", keyslot->kdf.hash.text);
	json_set_count(object, "memory_kib", (int64_t)keyslot->kdf.cost.memory_kib);
	json_set_count(object, "t_cost", keyslot->kdf.cost.t_cost);
	json_set_count(object, "threads", keyslot->kdf.cost.threads);
	json_set_count(object, "priority", keyslot->priority);
}

json_object *journal_to_json(const struct journal *journal)
{
	json_object *token = json_object_new_object(), *bindings;

	json_set_text(token, "type", JOURNAL_TOKEN_TYPE);
	/* Bound to no keyslot, so that no unlock ever tries it. */
	json_set_array(token, "keyslots");
	json_set_count(token, "version", journal->changes_key ? 2 : 1);
	json_set_text(token, "operation", journal_operation(journal));
	json_set_text(token, "request", journal->request.text);
	set_keyslot(token, "new", &journal->new);
	if (!journal->is_retune)
		return token;
	set_keyslot(token, "old", &journal->old);
	set_keyslot(token, "spare", &journal->spare);
	if (journal->has_interim)
		set_keyslot(token, "interim", &journal->interim);
	json_set_text(token, "cipher", journal->cipher.text);
	json_set_count(token, "cipher_key_length", journal->cipher_key_length);
	bindings = json_set_object(token, "bindings");
	for (int i = 0; i < TOKENS_MAX; i++)
		if (*journal->bound_token_types[i].text)
			json_set_text(bindings, label_printf("%d", i).text,
				      journal->bound_token_types[i].text);
	return token;
}

bool journal_is_stored(const struct journal *journal, const struct header *header)
{
	CLEANUP(json_release) json_object *token = journal_to_json(journal);

	return json_object_equal(token, stored_token(header, journal->token));
}
