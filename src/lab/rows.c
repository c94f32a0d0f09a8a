// SPDX-License-Identifier: GPL-2.0-or-later
#include "lab/rows.h"

#include <math.h>

#include "base/interrupt.h"
#include "base/units.h"
#include "report/csv.h"
#include "report/document.h"

#define TEXT_COLUMNS "%-*s  %-13s %10s %10s %3s %4s %11s  "

static void set_measurements(json_object *object, const struct row_writer *writer,
			     const struct row *row)
{
	const struct series *series = &row->series;
	bool measured = !*row->reason.text;
	double count = measured ? (double)series->count : NAN;
	double mean_ms = series->total_ms / count;
	double memory_kib = row->run.cost.memory_kib ? (double)row->run.cost.memory_kib : NAN;
	double cycles = series->cycles / count;

	json_set_count(object, "runs", measured ? (int64_t)series->count : -1);
	json_set_number(object, "mean_ms", mean_ms);
	json_set_number(object, "min_ms", measured ? series->min_ms : NAN);
	json_set_number(object, "max_ms", measured ? series->max_ms : NAN);
	json_set_number(
		object, "stddev_ms",
		count > 1 ? sqrt(fmax(series->squares - count * mean_ms * mean_ms, 0) / (count - 1))
			  : NAN);
	json_set_number(object, "cpu_ms", series->cpu_ms / count);
	json_set_count(object, "peak_memory_kib", measured ? (int64_t)series->peak_memory_kib : -1);
	json_set_number(object, "hashes_per_s", measured ? series->hashes_per_s : NAN);
	json_set_number(object, "mib_per_s",
			measured ? series->hashes_per_s * memory_kib / KIB_PER_MIB : NAN);
	json_set_number(object, "cycles_per_byte", cycles / (memory_kib * 1024));
	json_set_text(object, "cycle_counter",
		      isnan(cycles / memory_kib) ? NULL : writer->cycle_counter);
}

static json_object *row_to_json(const struct row_writer *writer, const struct row *row)
{
	json_object *object = json_object_new_object();
	const struct run *run = &row->run;

	json_set_text(object, "kdf", run->kdf->name);
	json_set_text(object, "impl", run->kdf->library->name);
	json_set_count(object, "asked_memory_kib",
		       row->asked_memory_kib ? (int64_t)row->asked_memory_kib : -1);
	document_set_shape(object, run->kdf, &run->cost);
	json_set_count(object, "t_cost", run->cost.t_cost);
	json_set_count(object, "jobs", row->jobs);
	json_set_count(object, "password_length", run->password_length);
	json_set_count(object, "salt_length", run->salt_length);
	json_set_count(object, "output_length", run->cost.output_length);
	json_set_text(object, "status", row->status);
	set_measurements(object, writer, row);
	json_set_count(object, "code_bytes",
		       run->kdf->code_bytes ? (int64_t)run->kdf->code_bytes : -1);
	json_set_text(object, "reason", *row->reason.text ? row->reason.text : NULL);
	return object;
}

static struct label rate_text(double rate)
{
	return isnan(rate) ? label_printf("-") : label_printf("%.*f", rate < 10 ? 2 : 0, rate);
}

static void write_text(const struct row_writer *writer, const struct row *row, json_object *object)
{
	const struct run *run = &row->run;

	if (writer->count == 0)
		printf(TEXT_COLUMNS "%9s %7s %9s %10s %9s %8s %8s\n", writer->name_width, "kdf",
		       "impl", "memory", "t_cost", "thr", "jobs", "pw/salt/out", "mean", "spread",
		       "CPU", "peak", "hashes/s", "MiB/s",
		       label_printf("%s/B", writer->cycle_counter ?: "cycles").text);
	printf(TEXT_COLUMNS, writer->name_width, text_printable(run->kdf->name).text,
	       run->kdf->library->name,
	       run->cost.memory_kib ? format_size(run->cost.memory_kib).text : "-",
	       label_printf("%u", run->cost.t_cost).text,
	       label_printf("%u", run->cost.threads).text, label_printf("%u", row->jobs).text,
	       label_printf("%u/%u/%u", run->password_length, run->salt_length,
			    run->cost.output_length)
		       .text);
	if (*row->reason.text) {
		printf("%s: %s\n", row->status,
		       text_printable(line_printf("%.*s", (int)strcspn(row->reason.text, "\n"),
						  row->reason.text)
					      .text)
			       .text);
		return;
	}
	printf("%9s %6.0f%% %9s %10s %9s %8s %8s\n",
	       format_time(json_get_number(object, "mean_ms")).text,
	       100 * (row->series.max_ms - row->series.min_ms) / json_get_number(object, "mean_ms"),
	       format_time(json_get_number(object, "cpu_ms")).text,
	       format_size(row->series.peak_memory_kib).text,
	       rate_text(row->series.hashes_per_s).text,
	       rate_text(json_get_number(object, "mib_per_s")).text,
	       rate_text(json_get_number(object, "cycles_per_byte")).text);
}

void rows_begin(struct row_writer *writer, const struct machine *machine, uint64_t points)
{
	CLEANUP(json_release) json_object *document = document_new(machine);

	if (writer->shape != SHAPE_JSON)
		return;
	json_set_count(document, "points", (int64_t)points);
	interrupt_hold();
	putchar('{');
	json_object_object_foreach (document, key, value) {
		printf("\n  \"%s\": ", key);
		json_print(stdout, value, false);
		putchar(',');
	}
	fputs("\n  \"rows\": [", stdout);
	fflush(stdout);
	interrupt_set_last_words("\n  ],\n  \"complete\": false\n}\n");
	interrupt_release();
}

int rows_write(struct row_writer *writer, const struct row *row)
{
	CLEANUP(json_release) json_object *object = row_to_json(writer, row);
	int r;

	interrupt_hold();
	if (writer->shape == SHAPE_JSON) {
		fputs(writer->count ? ",\n    " : "\n    ", stdout);
		json_print(stdout, object, false);
	} else if (writer->shape == SHAPE_CSV) {
		if (writer->count == 0)
			csv_write_header(stdout, object);
		csv_write_row(stdout, object);
	} else {
		write_text(writer, row, object);
	}
	writer->count++;
	r = fflush(stdout) == 0
		    ? 0
		    : fail(-EINVAL, "the sweep was stopped after %zu rows", writer->count - 1);
	interrupt_release();
	return r;
}

void rows_end(struct row_writer *writer)
{
	interrupt_hold();
	if (writer->shape == SHAPE_JSON)
		fputs("\n  ],\n  \"complete\": true\n}\n", stdout);
	fflush(stdout);
	interrupt_set_last_words(NULL);
	interrupt_release();
}
