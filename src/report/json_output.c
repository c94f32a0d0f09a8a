// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/json_output.h"

#include "base/interrupt.h"
#include "base/message.h"
#include "base/text.h"
#include "report/document.h"

static const struct failure by_signal = { -EINTR, "kdfcal was stopped by a signal", "" };

static struct {
	json_object *document;
	bool has_rows;
	size_t row_count;
	char last_words[2 * MESSAGE_MAX];
} output;

static void print_whole(FILE *out, const struct failure *failure)
{
	CLEANUP(json_release) json_object *document = json_object_get(output.document);

	if (!document)
		document = document_new(NULL);
	json_object_object_add(document, "error", json_failure(failure));
	json_print(out, document, true);
	fputc('\n', out);
}

static void print_after_rows(FILE *out, const struct failure *failure)
{
	CLEANUP(json_release) json_object *error = json_failure(failure);

	fprintf(out, "\n  ],\n  \"complete\": %s,\n  \"error\": ", error ? "false" : "true");
	json_print(out, error, false);
	fputs("\n}\n", out);
}

static void print_end(FILE *out, const struct failure *failure)
{
	if (output.has_rows)
		print_after_rows(out, failure);
	else
		print_whole(out, failure);
}

/* A signal handler can only write text that is ready. */
void json_output_prepare_for_signal(void)
{
	FILE *out = fmemopen(output.last_words, sizeof(output.last_words), "w");

	if (!out)
		return;
	print_end(out, &by_signal);
	fclose(out);
	interrupt_set_last_words(output.last_words);
}

void json_output_set(json_object *document)
{
	json_object_put(output.document);
	output.document = json_object_get(document);
}

void json_output_begin_rows(json_object *document)
{
	interrupt_hold();
	putchar('{');
	json_object_object_foreach (document, key, value) {
		printf("\n  \"%s\": ", key);
		json_print(stdout, value, false);
		putchar(',');
	}
	fputs("\n  \"rows\": [", stdout);
	output_push();
	output.has_rows = true;
	json_output_prepare_for_signal();
	interrupt_release();
}

void json_output_add_row(json_object *row)
{
	fputs(output.row_count++ ? ",\n    " : "\n    ", stdout);
	json_print(stdout, row, false);
}

void json_output_end(const struct failure *failure)
{
	print_end(stdout, failure);
	json_output_set(NULL);
}
