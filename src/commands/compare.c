// SPDX-License-Identifier: GPL-2.0-or-later
#include "commands/compare.h"

#include "base/message.h"
#include "report/comparison.h"
#include "report/csv.h"
#include "report/document.h"
#include "report/json_output.h"
#include "timing/saved.h"

#define THRESHOLDS_MAX 32

static void inputs_free(struct comparison_input (*inputs)[TEXTS_MAX])
{
	for (size_t i = 0; i < TEXTS_MAX; i++)
		json_object_put((*inputs)[i].document);
}

int compare_run(const struct compare_spec *spec)
{
	static uint64_t usual_ms[] = { 500, 1000 };
	struct list thresholds_ms = { usual_ms, ARRAY_SIZE(usual_ms) };
	CLEANUP(inputs_free) struct comparison_input inputs[TEXTS_MAX] = { 0 };
	CLEANUP(json_release) json_object *document = NULL;
	CLEANUP(comparison_free) struct comparison comparison = { 0 };
	struct machine machine;
	int r = 0;

	if (spec->thresholds_ms.count)
		thresholds_ms = spec->thresholds_ms;
	if (thresholds_ms.count > THRESHOLDS_MAX)
		return fail(-EINVAL, "compare takes at most %d targets", THRESHOLDS_MAX);
	for (size_t i = 0; r == 0 && i < spec->path_count; i++) {
		inputs[i].path = spec->paths[i];
		r = saved_read(spec->paths[i], &inputs[i].document);
	}
	if (r == 0)
		r = comparison_build(inputs, spec->path_count, &thresholds_ms, &comparison);
	if (r < 0)
		return r;
	machine_read("", &machine);
	document = document_new(&machine);
	if (comparison.kdfs.point_count == 0)
		notice("no two sources have a cell in common, so there are no ratios.");
	comparison_add_to_json(document, &comparison);
	if (spec->shape == SHAPE_JSON)
		json_output_set(document);
	else if (spec->shape == SHAPE_CSV)
		csv_write_rows(stdout, json_get(document, "cells", json_type_array));
	else
		comparison_write_text(stdout, &comparison);
	return 0;
}
