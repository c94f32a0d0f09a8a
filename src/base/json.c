// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/json.h"

#include "base/text.h"

json_object *json_text(const char *text)
{
	CLEANUP(free_pointer) char *valid = text ? malloc(strlen(text) * 3 + 1) : NULL;
	char *end = valid;

	if (!valid)
		return NULL;
	while (*text) {
		uint32_t character;
		size_t length = text_decode(text, &character);

		end = length ? mempcpy(end, text, length) : stpcpy(end, "\xef\xbf\xbd");
		text += MAX(length, 1);
	}
	return json_object_new_string_len(valid, (int)(end - valid));
}

static json_object *add(json_object *object, const char *key, json_object *member)
{
	json_object_object_add(object, key, member);
	return member;
}

void json_set_text(json_object *object, const char *key, const char *text)
{
	add(object, key, json_text(text));
}

void json_set_count(json_object *object, const char *key, int64_t count)
{
	add(object, key, count < 0 ? NULL : json_object_new_int64(count));
}

void json_set_flag(json_object *object, const char *key, bool flag)
{
	add(object, key, json_object_new_boolean(flag));
}

void json_set_number(json_object *object, const char *key, double number)
{
	struct label text = label_printf("%.7g", number);

	if (number >= 1e6 && number < 1e15)
		text = label_printf("%.0f", number);
	add(object, key, isfinite(number) ? json_object_new_double_s(number, text.text) : NULL);
}

void json_add_failure(json_object *object, const struct failure *failure)
{
	json_set_text(object, "id", failure_id(failure->code));
	json_set_text(object, "message", failure->message);
	json_set_text(object, "option", *failure->option ? failure->option : NULL);
}

json_object *json_failure(const struct failure *failure)
{
	json_object *object;

	if (!failure->code)
		return NULL;
	object = json_object_new_object();
	json_add_failure(object, failure);
	return object;
}

json_object *json_set_array(json_object *object, const char *key)
{
	return add(object, key, json_object_new_array());
}

json_object *json_set_object(json_object *object, const char *key)
{
	return add(object, key, json_object_new_object());
}

json_object *json_append_object(json_object *array)
{
	json_object *element = json_object_new_object();

	json_object_array_add(array, element);
	return element;
}

json_object *json_get(json_object *object, const char *key, json_type type)
{
	json_object *member = json_object_object_get(object, key);

	return json_object_is_type(member, type) ? member : NULL;
}

const char *json_get_text(json_object *object, const char *key)
{
	return json_object_get_string(json_get(object, key, json_type_string)) ?: "";
}

int64_t json_get_count(json_object *object, const char *key)
{
	/* Some editors and languages save 4 as 4.0. */
	double number = json_get_number(object, key);

	return number >= 0 && number <= 0x1p53 && number == floor(number) ? (int64_t)number : -1;
}

double json_get_number(json_object *object, const char *key)
{
	json_object *member = json_object_object_get(object, key);

	if (json_object_is_type(member, json_type_double) ||
	    json_object_is_type(member, json_type_int))
		return json_object_get_double(member);
	return NAN;
}

bool json_get_flag(json_object *object, const char *key)
{
	return json_object_get_boolean(json_get(object, key, json_type_boolean));
}

size_t json_length(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

const char *json_text_at(json_object *array, size_t index)
{
	return json_object_get_string(json_object_array_get_idx(array, index)) ?: "";
}

void json_print(FILE *out, json_object *object, bool indented)
{
	int flags = indented ? JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED : 0;
	const char *text =
		json_object_to_json_string_ext(object, flags | JSON_C_TO_STRING_NOSLASHESCAPE);

	while (text && *text) {
		uint32_t character;
		size_t length = text_decode(text, &character);

		/* json-c escapes only the controls below the space. */
		if (length && character > ' ' && text_is_control(character))
			fprintf(out, "\\u%04x", character);
		else if (length)
			fwrite(text, 1, length, out);
		else
			fputs("\\ufffd", out);
		text += MAX(length, 1);
	}
}
