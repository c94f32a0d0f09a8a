// SPDX-License-Identifier: GPL-2.0-or-later
#include "lab/vector.h"

#include <ctype.h>
#include <strings.h>

#include "base/units.h"
#include "measure/child.h"
#include "measure/run.h"

#define HEADER "# kdfcal vectors, format "
#define BLANKS " \t\r"
#define DEADLINE_MS 600e3

int vector_parse_hex(const char *text, uint8_t *bytes, size_t size)
{
	size_t digits = strspn(text, "0123456789abcdefABCDEF");

	if (text[digits] || digits % 2)
		return fail(-EINVAL, "'%.40s' is not whole bytes in hexadecimal", text);
	if (digits / 2 > size)
		return fail(-EINVAL, "a value is longer than the limit of %zu bytes", size);
	for (size_t i = 0; i < digits / 2; i++)
		bytes[i] = (uint8_t)strtoul((const char[]){ text[2 * i], text[2 * i + 1], '\0' },
					    NULL, 16);
	return (int)(digits / 2);
}

static int parse_bytes(const char *text, uint8_t *bytes, size_t *out_length)
{
	int r = vector_parse_hex(text, bytes, KDF_DATA_MAX);

	*out_length = (size_t)MAX(r, 0);
	return MIN(r, 0);
}

static int parse_cost(const char *text, uint32_t *out)
{
	uint64_t value = 0;
	int r = parse_count(text, &value);

	*out = (uint32_t)value;
	return r == 0 && value > UINT32_MAX ? fail(-EINVAL, "'%s' is too large", text) : r;
}

enum field {
	PASSWORD,
	SALT,
	T_COST,
	M_COST,
	THREADS,
	KDF,
	FIELDS,
	REQUIRED_FIELDS = THREADS
};

static const char *const field_names[FIELDS] = { "password", "salt",    "t_cost",
						 "m_cost",   "threads", "kdf" };

static int parse_field(char *word, unsigned int *seen, struct vector *vector)
{
	const char *name = strsep(&word, ":");
	enum field field = 0;

	while (field < FIELDS && strcasecmp(name, field_names[field]) != 0)
		field++;
	if (!word || field == FIELDS || *seen & 1U << field)
		return fail(-EINVAL, "'%.40s' is not a field of a vector, or comes twice", name);
	*seen |= 1U << field;
	switch (field) {
	case PASSWORD:
		return parse_bytes(word, vector->data.password, &vector->data.password_length);
	case SALT:
		return parse_bytes(word, vector->data.salt, &vector->data.salt_length);
	case KDF:
		TEXT_COPY(vector->kdf.text, word);
		return 0;
	default:
		return parse_cost(word, field == T_COST   ? &vector->cost.t_cost
					: field == M_COST ? &vector->cost.m_cost
							  : &vector->cost.threads);
	}
}

static int parse_output(char *text, struct vector *vector)
{
	char *rest;
	const char *hex = strtok_r(text, BLANKS, &rest);
	size_t length;
	int r;

	if (!hex || strtok_r(NULL, BLANKS, &rest))
		return fail(-EINVAL, "one output must follow '->'");
	r = parse_bytes(hex, vector->data.output, &length);
	vector->cost.output_length = (uint32_t)length;
	return r;
}

int vector_parse(char *line, struct vector *out)
{
	unsigned int seen = 0;
	char *arrow, *rest;
	int r;

	line += strspn(line, BLANKS "\x1a");
	if (text_starts_with(line, HEADER) &&
	    strtol(line + strlen(HEADER), NULL, 10) > VECTORS_VERSION)
		return fail(-EINVAL, "the file has a newer format than %d, which this kdfcal reads",
			    VECTORS_VERSION);
	if (!*line || *line == '#')
		return 0;
	*out = (struct vector){ .cost.threads = 1 };
	arrow = strstr(line, "->");
	if (!arrow)
		return fail(-EINVAL, "it is not a vector: there is no '->'");
	*arrow = '\0';
	r = parse_output(arrow + 2, out);
	for (char *word = strtok_r(line, BLANKS, &rest); r == 0 && word;
	     word = strtok_r(NULL, BLANKS, &rest))
		r = parse_field(word, &seen, out);
	for (enum field field = 0; r == 0 && field < REQUIRED_FIELDS; field++)
		if (!(seen & 1U << field))
			return fail(-EINVAL, "the vector has no %s", field_names[field]);
	return r < 0 ? r : 1;
}

void vector_print_header(FILE *out)
{
	fprintf(out, HEADER "%d\n", VECTORS_VERSION);
}

static void print_hex(FILE *out, const char *prefix, const uint8_t *bytes, size_t length)
{
	fputs(prefix, out);
	for (size_t i = 0; i < length; i++)
		fprintf(out, "%02x", bytes[i]);
}

void vector_print(FILE *out, const struct vector *vector)
{
	const struct kdf_data *data = &vector->data;

	fprintf(out, "kdf:%s threads:%u", vector->kdf.text, vector->cost.threads);
	print_hex(out, " password:", data->password, data->password_length);
	print_hex(out, " salt:", data->salt, data->salt_length);
	fprintf(out, " t_cost:%u m_cost:%u", vector->cost.t_cost, vector->cost.m_cost);
	print_hex(out, " -> ", data->output, vector->cost.output_length);
	fputc('\n', out);
}

struct derivation {
	const struct kdf *kdf;
	struct vector vector;
};

static int derive_in_child(void *argument)
{
	struct derivation *derivation = argument;
	struct kdf_data *data = &derivation->vector.data;
	int r;

	memset(data->output, 0, sizeof(data->output));
	r = run_derive(derivation->kdf, &derivation->vector.cost, data);
	if (r == 0 && data->crypt_setting && !text_equal(data->crypt_result, data->crypt_setting))
		return fail(-EDOM, "the hash is %s, not %s", data->crypt_result,
			    data->crypt_setting);
	return r;
}

int vector_derive(const struct kdf *kdf, struct vector *vector, uint64_t room_kib)
{
	struct derivation derivation = { kdf, *vector };
	struct kdf_cost *cost = &derivation.vector.cost;
	const struct child_task task = { derive_in_child, &derivation, sizeof(derivation),
					 kdf->name,
					 kdf->family == KDF_PHS ? MIN(room_kib, SIZE_LIMIT_KIB)
								: 0 };
	int r;

	kdf_set_m_cost(kdf, cost->m_cost, cost);
	r = vector->data.crypt_setting ? 0 : kdf_check_limits(kdf, cost);
	if (r == 0 && cost->memory_kib > room_kib)
		return fail(-ENOMEM, "%s does not fit in memory",
			    format_size(cost->memory_kib).text);
	if (r == 0)
		r = child_run(&task, DEADLINE_MS);
	if (r == 0)
		memcpy(vector->data.output, derivation.vector.data.output, cost->output_length);
	return r;
}

int vector_check(const struct kdf *kdf, const struct vector *vector, uint64_t room_kib)
{
	struct vector derived = *vector;
	int r = vector_derive(kdf, &derived, room_kib);

	if (r == 0 && !vector->data.crypt_setting &&
	    memcmp(derived.data.output, vector->data.output, vector->cost.output_length) != 0)
		return fail(-EDOM, "the output differs");
	return r;
}
