// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <json-c/json.h>

#include "base/failure.h"

/* Shorthand over json-c. What does not apply (NULL, NAN, a negative count) is written as null. */

static inline void json_release(json_object **object)
{
	json_object_put(*object);
}

/* Invalid UTF-8 becomes U+FFFD, so that the document stays valid. */
json_object *json_text(const char *text);

void json_set_text(json_object *object, const char *key, const char *text);
void json_set_count(json_object *object, const char *key, int64_t count);
void json_set_flag(json_object *object, const char *key, bool flag);

/* Rounds to seven significant digits. */
void json_set_number(json_object *object, const char *key, double number);

/* Adds a failure's id, message and option. */
void json_add_failure(json_object *object, const struct failure *failure);

/* A new object with those, or NULL if the failure's code is 0. */
json_object *json_failure(const struct failure *failure);

/* Add a new, empty member and return it. */
json_object *json_set_array(json_object *object, const char *key);
json_object *json_set_object(json_object *object, const char *key);
json_object *json_append_object(json_object *array);

/* These return NULL, "", -1, NAN, false or 0 for a member that is missing or of another type. */
json_object *json_get(json_object *object, const char *key, json_type type);
const char *json_get_text(json_object *object, const char *key);
int64_t json_get_count(json_object *object, const char *key);
double json_get_number(json_object *object, const char *key);
bool json_get_flag(json_object *object, const char *key);
size_t json_length(json_object *array);
const char *json_text_at(json_object *array, size_t index);

/* Prints without a final newline, and with no control character or invalid byte. */
void json_print(FILE *out, json_object *object, bool indented);
