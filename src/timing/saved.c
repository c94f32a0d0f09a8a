// SPDX-License-Identifier: GPL-2.0-or-later
#include "timing/saved.h"

#include "base/textfile.h"
#include "base/units.h"
#include "system/grub.h"

/* Far beyond any real time, and far from overflowing. */
#define NUMBER_MAX 1e12
#define BYTES_PER_CONTAINER 36
#define BYTES_PER_MEMBER 7
#define DENSITY_SLACK 10000

struct reader {
	json_object *object;
	const char *bad_key;
};

static double number(struct reader *reader, const char *key, double least, double most)
{
	double value = json_get_number(reader->object, key);

	if (value >= least && value <= most)
		return value;
	if (!reader->bad_key)
		reader->bad_key = key;
	return least;
}

/* For a key that is null where it does not apply. */
static double number_or_zero(struct reader *reader, const char *key, double most)
{
	return json_object_object_get(reader->object, key) ? number(reader, key, 0, most) : 0;
}

static void read_scale(struct reader *reader, struct scale *scale)
{
	const char *name = json_get_text(reader->object, "scale");

	while (scale->kind < SCALE_YESCRYPT && !text_equal(name, scale_kind_name(scale->kind)))
		scale->kind++;
	if (!text_equal(name, scale_kind_name(scale->kind)))
		reader->bad_key = "scale";
	if (scale->kind == SCALE_EXPONENTIAL)
		scale->growth = number(reader, "growth", 1.01, 1024);
	scale->min_t_cost = (uint32_t)number(reader, "min_t_cost", 0, UINT32_MAX);
	scale->max_t_cost = (uint32_t)number(reader, "max_t_cost", scale->min_t_cost, UINT32_MAX);
}

static unsigned int read_disturbance(json_object *object)
{
	json_object *causes = json_get(object, "disturbed_by", json_type_array);
	unsigned int disturbance = 0;

	for (size_t i = 0; i < json_length(causes); i++)
		for (unsigned int bit = 0; bit < DISTURBANCE_KINDS; bit++)
			if (text_equal(json_text_at(causes, i), disturbance_name(bit)))
				disturbance |= 1U << bit;
	return disturbance;
}

static void read_slowdown(struct reader *reader, struct slowdown *out)
{
	const char *name = json_get_text(reader->object, "slowdown_source");

	if (!json_object_object_get(reader->object, "slowdown"))
		return;
	out->source = SLOWDOWN_GIVEN;
	for (enum slowdown_source source = SLOWDOWN_GIVEN; source < SLOWDOWN_SOURCES; source++)
		if (text_equal(name, slowdown_source_name(source)))
			out->source = source;
	out->factor = number(reader, "slowdown", 1e-6, 1e6);
	out->high = fmax(number_or_zero(reader, "slowdown_range", 1e3), 1);
	out->low = 1 / out->high;
	out->grub_version = grub_parse_version(json_get_text(reader->object, "grub_version"));
}

const char *saved_model(json_object *object, struct model *out)
{
	struct reader reader = { object, NULL };

	*out = (struct model){ .disturbance = read_disturbance(object),
			       .interpolated = json_get_flag(object, "interpolated") };
	if (!*json_get_text(object, "kdf"))
		return "kdf";
	if (!*json_get_text(object, "impl"))
		return "impl";
	read_scale(&reader, &out->scale);
	out->shape.memory_kib = (uint64_t)number_or_zero(&reader, "memory_kib", SIZE_LIMIT_KIB);
	out->asked_memory_kib =
		(uint64_t)number_or_zero(&reader, "asked_memory_kib", SIZE_LIMIT_KIB);
	out->shape.m_cost = (uint32_t)number_or_zero(&reader, "m_cost", UINT32_MAX);
	out->shape.threads = (uint32_t)number(&reader, "threads", 1, KDF_THREADS_MAX);
	out->shape.output_length =
		(uint32_t)number(&reader, "key_size_bits", 8, 8.0 * KDF_DATA_MAX) / 8;
	out->fixed_ms = number(&reader, "fixed_ms", 0, NUMBER_MAX);
	out->work_ms = number(&reader, "work_ms", 1e-30, NUMBER_MAX);
	out->floor_ms = number_or_zero(&reader, "floor_ms", NUMBER_MAX);
	out->low_factor = number(&reader, "low_factor", 0, 1);
	out->high_factor = number(&reader, "high_factor", 1, 1e30);
	read_slowdown(&reader, &out->slowdown);
	return reader.bad_key;
}

bool saved_model_is_of(json_object *object, const struct kdf *kdf)
{
	/* With one lane it makes no difference whether lanes take turns. */
	return text_equal(json_get_text(object, "kdf"), kdf->name) &&
	       text_equal(json_get_text(object, "impl"), kdf->library->name) &&
	       (json_get_flag(object, "serial") == kdf->serial ||
		json_get_count(object, "threads") == 1);
}

static int check_document(json_object *document)
{
	json_object *models = json_get(document, "models", json_type_array);
	json_object *error = json_get(document, "error", json_type_object);
	int64_t schema = json_get_count(document, "schema");
	struct model model;

	if (schema > SCHEMA_VERSION)
		return fail(-EINVAL,
			    "it has schema %lld, from a newer kdfcal; this one reads schema %d",
			    (long long)schema, SCHEMA_VERSION);
	if (error && !json_get(document, "machine", json_type_object))
		return fail(-EINVAL, "the command that wrote it failed: %s",
			    json_get_text(error, "message"));
	if (schema < 1 || !json_get(document, "machine", json_type_object))
		return fail(-EINVAL,
			    "it is not the output of 'kdfcal --format json': it lacks a valid '%s'",
			    schema < 1 ? "schema" : "machine");
	for (size_t i = 0; i < json_length(models); i++) {
		const char *bad_key = saved_model(json_object_array_get_idx(models, i), &model);

		if (bad_key)
			return fail(-EINVAL, "'%s' of model %zu is missing or out of range",
				    bad_key, i + 1);
	}
	return 0;
}

static size_t line_at(const char *text, size_t offset)
{
	size_t line = 1;

	for (size_t i = 0; i < offset && text[i]; i++)
		line += text[i] == '\n';
	return line;
}

/* json-c takes up to a kilobyte for an object. Real results have at least twice this text. */
static bool is_too_dense(const char *text)
{
	size_t containers = 0, members = 0, length = 0;

	for (; text[length]; length++) {
		containers += text[length] == '{' || text[length] == '[';
		members += text[length] == ',';
	}
	return containers > DENSITY_SLACK + length / BYTES_PER_CONTAINER ||
	       members > DENSITY_SLACK + length / BYTES_PER_MEMBER;
}

int saved_parse(const char *text, json_object **out_document)
{
	json_tokener *tokener;
	enum json_tokener_error error;
	size_t end;

	if (is_too_dense(text))
		return fail(-EINVAL,
			    "it has far more values than any result of its size, or is nested more "
			    "than %d levels deep",
			    SAVED_DEPTH_MAX);
	tokener = json_tokener_new_ex(SAVED_DEPTH_MAX);
	if (!tokener)
		return fail_no_memory();
	*out_document = json_tokener_parse_ex(tokener, text, (int)strlen(text));
	error = json_tokener_get_error(tokener);
	end = MIN(json_tokener_get_parse_end(tokener), strlen(text));
	json_tokener_free(tokener);
	if (!text[strspn(text, " \t\r\n")])
		return fail(-EINVAL, "it is empty");
	if (error == json_tokener_continue)
		return fail(-EINVAL, "it is truncated");
	if (error == json_tokener_error_depth)
		return fail(-EINVAL, "it is nested more than %d levels deep", SAVED_DEPTH_MAX);
	if (error != json_tokener_success)
		return fail(-EINVAL, "it is not JSON: %s on line %zu",
			    json_tokener_error_desc(error), line_at(text, end));
	if (text[end + strspn(text + end, " \t\r\n\x1a")])
		return fail(-EINVAL, "more text follows the JSON object, on line %zu",
			    line_at(text, end));
	return check_document(*out_document);
}

int saved_read(const char *path, json_object **out_document)
{
	CLEANUP(free_pointer) char *text = NULL;
	int r = textfile_read(path, SAVED_MIB_MAX, &text);

	if (r == 0)
		r = saved_parse(text, out_document);
	if (r < 0)
		return fail_in(r, "cannot use %s", path);
	return 0;
}
