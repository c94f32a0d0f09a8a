// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/json.h"
#include "report/report.h"

/* The objects of the JSON format. CSV and env are written from them, so all share their keys. */

/* The outer object: schema, version and machine, which may be NULL. */
json_object *document_new(const struct machine *machine);

/* The same with a report's results and models. */
json_object *document_of_report(const struct report *report);

json_object *document_result(const struct result *result);
json_object *document_model(const struct model *model);

/* The three parts of a result. An upgrade's own keys go between, so that no CSV column moves. */
json_object *document_begin_result(const struct result *result);
void document_set_enough(json_object *object, double guesses_per_s);
void document_end_result(json_object *object, const struct result *result);

/* Adds what makes the document a profile. */
void document_add_models(json_object *document, const struct report *report);

/* Adds memory_kib, m_cost and threads. */
void document_set_shape(json_object *object, const struct kdf *kdf, const struct kdf_cost *cost);
