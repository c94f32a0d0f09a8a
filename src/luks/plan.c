// SPDX-License-Identifier: GPL-2.0-or-later
#include "luks/plan.h"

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

static bool read_keyslot(json_object *token, const char *role, struct plan_keyslot *out)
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

static bool read_fields(json_object *token, struct plan *plan)
{
	const char *operation = json_get_text(token, "operation");
	json_object *bindings = json_get(token, "bindings", json_type_object);

	plan->changes_key = text_equal(operation, "change-key");
	plan->is_retune = plan->changes_key || text_equal(operation, "retune");
	TEXT_COPY(plan->request.text, json_get_text(token, "request"));
	if (!plan->is_retune)
		return text_equal(operation, "add-key") && read_keyslot(token, "new", &plan->new);
	TEXT_COPY(plan->cipher.text, json_get_text(token, "cipher"));
	for (int i = 0; i < TOKENS_MAX; i++)
		TEXT_COPY(plan->bound_token_types[i].text,
			  json_get_text(bindings, label_printf("%d", i).text));
	return read_count(token, "cipher_key_length", UINT32_MAX, &plan->cipher_key_length) &&
	       read_keyslot(token, "old", &plan->old) &&
	       read_keyslot(token, "spare", &plan->spare) && read_keyslot(token, "new", &plan->new);
}

uint32_t plan_tokens(const struct header *header)
{
	uint32_t tokens = 0;

	for (unsigned int i = 0; i < TOKENS_MAX; i++)
		tokens |= text_equal(header->tokens[i].type.text, PLAN_TOKEN_TYPE) ? 1U << i : 0;
	return tokens;
}

const char *plan_operation(const struct plan *plan)
{
	return plan->changes_key ? "change-key" : plan->is_retune ? "retune" : "add-key";
}

struct label plan_place(const struct header *header, int token)
{
	return header->version == 1 ? label_printf("a record in the header")
				    : label_printf("token %d", token);
}

struct line plan_removal(const struct header *header, int token)
{
	return header->version == 1
		       ? line_printf("'cryptsetup luksHeaderBackup' and then 'luksHeaderRestore'")
		       : line_printf("'cryptsetup token remove --token-id %d'", token);
}

int plan_read(const struct header *header, struct plan *out)
{
	uint32_t tokens = plan_tokens(header);
	json_object *token;

	*out = (struct plan){ .token = tokens ? __builtin_ctz(tokens) : -1 };
	if (out->token < 0)
		return 0;
	token = stored_token(header, out->token);
	if (json_get_count(token, "version") > PLAN_VERSION)
		return fail(-ENODEV,
			    "%s holds an unfinished write by a newer kdfcal; finish it with that",
			    plan_place(header, out->token).text);
	if (json_get_count(token, "version") < 1 || !read_fields(token, out))
		return fail(-ENODEV,
			    "%s should hold an unfinished write, but is malformed.\n"
			    "Check the keyslots, then drop it with %s.",
			    plan_place(header, out->token).text,
			    plan_removal(header, out->token).text);
	return 0;
}

static void set_keyslot(json_object *token, const char *role, const struct plan_keyslot *keyslot)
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

json_object *plan_to_json(const struct plan *plan)
{
	json_object *token = json_object_new_object(), *bindings;

	json_set_text(token, "type", PLAN_TOKEN_TYPE);
	/* Bound to no keyslot, so that no unlock ever tries it. */
	json_set_array(token, "keyslots");
	json_set_count(token, "version", plan->changes_key ? 2 : 1);
	json_set_text(token, "operation", plan_operation(plan));
	json_set_text(token, "request", plan->request.text);
	set_keyslot(token, "new", &plan->new);
	if (!plan->is_retune)
		return token;
	set_keyslot(token, "old", &plan->old);
	set_keyslot(token, "spare", &plan->spare);
	json_set_text(token, "cipher", plan->cipher.text);
	json_set_count(token, "cipher_key_length", plan->cipher_key_length);
	bindings = json_set_object(token, "bindings");
	for (int i = 0; i < TOKENS_MAX; i++)
		if (*plan->bound_token_types[i].text)
			json_set_text(bindings, label_printf("%d", i).text,
				      plan->bound_token_types[i].text);
	return token;
}

bool plan_is_stored(const struct plan *plan, const struct header *header)
{
	CLEANUP(json_release) json_object *token = plan_to_json(plan);

	return json_object_equal(token, stored_token(header, plan->token));
}
