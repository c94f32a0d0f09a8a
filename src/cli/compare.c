// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/message.h"
#include "cli/commands.h"
#include "report/comparison.h"
#include "report/csv.h"
#include "report/document.h"
#include "report/saved.h"

#define THRESHOLDS_MAX 32

struct inputs {
	struct comparison_input all[REPEATS_MAX];
	size_t count;
};

static void inputs_free(struct inputs *inputs)
{
	for (size_t i = 0; i < inputs->count; i++)
		json_object_put(inputs->all[i].document);
}

static int read_inputs(const struct options *options, struct inputs *inputs)
{
	int r = 0;

	while (r == 0 && inputs->count < options->operand_count) {
		struct comparison_input *input = &inputs->all[inputs->count];

		input->path = options->operands[inputs->count++];
		r = saved_read(input->path, &input->document);
	}
	return r;
}

int command_compare(const struct options *options)
{
	static uint64_t usual_ms[] = { 500, 1000 };
	const struct list usual = { usual_ms, ARRAY_SIZE(usual_ms) };
	CLEANUP(inputs_free) struct inputs inputs = { 0 };
	CLEANUP(json_release) json_object *document = NULL;
	struct machine machine;
	int r = options->target_ms.count > THRESHOLDS_MAX
			? fail(-EINVAL, "compare takes at most %d targets", THRESHOLDS_MAX)
			: read_inputs(options, &inputs);

	machine_read("", &machine);
	document = document_new(&machine);
	if (r == 0)
		r = comparison_build(inputs.all, inputs.count,
				     options->target_ms.count ? &options->target_ms : &usual,
				     document);
	if (r < 0)
		return r;
	if (json_length(json_get(document, "kdfs", json_type_array)) == 0)
		notice("no two sources have a cell in common, so there are no ratios.");
	if (format_is(options->format, "json"))
		document_print(document);
	else if (format_is(options->format, "csv"))
		csv_write_rows(stdout, json_get(document, "cells", json_type_array));
	else
		comparison_write_text(stdout, document);
	return 0;
}
