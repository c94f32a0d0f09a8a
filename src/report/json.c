// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/document.h"

void document_add_models(json_object *document, const struct report *report)
{
	json_object *models = json_set_array(document, "models");

	for (size_t i = 0; i < report->model_count; i++)
		json_object_array_add(models, document_model(&report->models[i]));
	json_object_object_add(document, "digest",
			       report->digest ? document_model(report->digest) : NULL);
	if (report->profile_machine)
		json_object_object_add(document, "machine",
				       json_object_get(report->profile_machine));
}

void json_write(FILE *out, const struct report *report)
{
	CLEANUP(json_release) json_object *document = document_new(report->machine);
	json_object *results = json_set_array(document, "results");

	for (size_t i = 0; i < report->result_count; i++)
		json_object_array_add(results, document_result(&report->results[i]));
	document_add_models(document, report);
	json_print(out, document, true);
	fputc('\n', out);
}
