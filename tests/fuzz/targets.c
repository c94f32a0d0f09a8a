// SPDX-License-Identifier: GPL-2.0-or-later
#include "fuzz.h"

#include <math.h>

#include "base/textfile.h"
#include "cli/profiles.h"
#include "kdf/registry.h"
#include "luks/plan.h"
#include "report/comparison.h"
#include "report/saved.h"
#include "selftest/vector.h"

static void require(bool condition)
{
	if (!condition)
		abort();
}

void fuzz_values(const uint8_t *bytes, size_t length)
{
	static const struct {
		value_parser *parse;
		uint64_t least, most;
	} parsers[] = { { parse_size_kib, 1, SIZE_LIMIT_KIB },
			{ parse_time_ms, 1, TIME_LIMIT_MS },
			{ parse_count, 0, INT64_MAX } };
	CLEANUP(free_pointer) char *text = strndup((const char *)bytes, length);
	double decimal;

	for (size_t i = 0; i < ARRAY_SIZE(parsers); i++) {
		CLEANUP(list_free) struct list list = { 0 };

		if (list_parse(text, parsers[i].parse, &list) < 0)
			require(!strchr(text_printable(failure_message()).text, '\033'));
		for (size_t k = 0; k < list.count; k++)
			require(list.values[k] >= parsers[i].least &&
				list.values[k] <= parsers[i].most);
	}
	require(parse_decimal(text, "%", &decimal) < 0 || (decimal > 0 && isfinite(decimal)));
}

static void answer_from(json_object *document, const char *kdf_name)
{
	struct profiles profiles = { .count = 1 };
	struct cell cell = { .kdf = registry_find(kdf_name, NULL),
			     .cost = { 0, 0, 4, 1, 64 },
			     .target_ms = 2000,
			     .tolerance = 0.1 };
	CLEANUP(list_free) struct list sizes = { 0 };
	struct result result;
	struct model model;

	profiles.all[0] =
		(struct profile){ "file", document, json_get(document, "machine", json_type_object),
				  json_get(document, "models", json_type_array) };
	kdf_set_memory(cell.kdf, 16 * KIB_PER_MIB, &cell.cost);
	profiles_sizes(&profiles, cell.kdf, &sizes);
	if (profiles_model(&profiles, &cell, PROFILE_DIGEST, &model) < 0)
		return;
	result = result_for_cell(&cell);
	result_choose(&result, &model);
	require(result.cost.memory_kib == cell.cost.memory_kib);
	require(!result_has_cost(&result) ||
		(kdf_is_within_limits(cell.kdf, &result.cost) && isfinite(result.predicted_ms)));
}

void fuzz_saved(const uint8_t *bytes, size_t length)
{
	CLEANUP(json_release) json_object *comparison = json_object_new_object();
	CLEANUP(json_release) json_object *document = NULL;
	CLEANUP(free_pointer) char *text = NULL;
	CLEANUP(close_file) FILE *out = NULL;
	const struct list thresholds = { (uint64_t[]){ 1000 }, 1 };

	if (textfile_decode((const char *)bytes, length, &text) < 0 ||
	    saved_parse(text, &document) < 0)
		return;
	answer_from(document, "argon2id");
	answer_from(document, "pbkdf2");
	out = fopen("/dev/null", "w");
	if (comparison_build(
		    (const struct comparison_input[]){ { "a", document }, { "b", document } }, 2,
		    &thresholds, comparison) == 0)
		comparison_write_text(out, comparison);
}

void fuzz_vectors(const uint8_t *bytes, size_t length)
{
	CLEANUP(free_pointer) char *text = NULL;
	struct vector vector;

	if (textfile_decode((const char *)bytes, length, &text) < 0)
		return;
	for (char *rest = text; rest;)
		if (vector_parse(strsep(&rest, "\n"), &vector) > 0)
			require(vector.cost.output_length >= 1 &&
				vector.cost.output_length <= KDF_DATA_MAX &&
				vector.data.password_length <= KDF_DATA_MAX &&
				vector.data.salt_length <= KDF_DATA_MAX);
}

void fuzz_plan(const uint8_t *bytes, size_t length)
{
	CLEANUP(free_pointer) char *text = strndup((const char *)bytes, length);
	CLEANUP(header_free)
	struct header header = { .tokens[0].type = { PLAN_TOKEN_TYPE },
				 .metadata = json_object_new_object() };
	json_object *tokens = json_set_object(header.metadata, "tokens");
	struct plan plan;

	json_object_object_add(tokens, "0", json_tokener_parse(text));
	if (plan_read(&header, &plan) < 0)
		return;
	require(plan.new.number >= 0 &&
		plan.new.number < KEYSLOTS_MAX &&plan.new.priority <= PRIORITY_PREFER);
	json_object_object_add(tokens, "0", plan_to_json(&plan));
	require(plan_is_stored(&plan, &header) && plan_read(&header, &plan) == 0);
}
