// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/sweep_rows.h"

#include "base/interrupt.h"
#include "base/message.h"
#include "base/units.h"
#include "base/wrap.h"
#include "measure/meter.h"
#include "report/csv.h"
#include "report/document.h"
#include "report/json_output.h"

static int64_t count_or_null(uint64_t count)
{
	return count ? (int64_t)count : -1;
}

#define COST_COLUMNS "%9s %8s "
#define RESULT_COLUMNS "%8s %6s %8s %9s %9s %7s %8s\n"

static struct label count_text(json_object *row, const char *key, const char *noun)
{
	long long count = json_get_count(row, key);

	return label_printf("%lld %s%s", count, noun, text_plural((uint64_t)count));
}

static struct line heading_of(json_object *row)
{
	return line_printf("%s in %s, %s, %s; password %lld, salt %lld, output %s",
			   json_get_text(row, "kdf"), json_get_text(row, "impl"),
			   count_text(row, "threads", "thread").text,
			   count_text(row, "jobs", "job").text,
			   (long long)json_get_count(row, "password_length"),
			   (long long)json_get_count(row, "salt_length"),
			   count_text(row, "output_length", "byte").text);
}

static struct label rate_text(json_object *row, const char *key)
{
	double rate = json_get_number(row, key);

	if (isnan(rate))
		return label_printf("-");
	return label_printf("%.*f", rate < 10 ? 2 : 0, rate);
}

static struct label size_text(json_object *row, const char *key)
{
	int64_t kib = json_get_count(row, key);

	return kib < 0 ? label_printf("-") : format_size((uint64_t)kib);
}

/* Prints a row for people, under a new heading if it does not belong to `heading`. */
static void row_text_write(json_object *row, const char *cycle_counter, struct line *heading)
{
	const char *reason = json_get_text(row, "reason");
	double mean_ms = json_get_number(row, "mean_ms");
	double spread = (json_get_number(row, "max_ms") - json_get_number(row, "min_ms")) / mean_ms;
	struct label t_cost = label_printf("%lld", (long long)json_get_count(row, "t_cost"));
	struct label cost =
		label_printf(COST_COLUMNS, size_text(row, "memory_kib").text, t_cost.text);

	if (!text_equal(heading->text, heading_of(row).text)) {
		if (*heading->text)
			putchar('\n');
		*heading = heading_of(row);
		wrap_print(stdout, "", "%s", heading->text);
		printf(COST_COLUMNS RESULT_COLUMNS, "memory", "--t-cost", "mean", "spread", "CPU",
		       "peak", "hashes/s", "MiB/s",
		       label_printf("%s/B", cycle_counter ?: "cycles").text);
	}
	if (*reason)
		wrap_print(stdout, cost.text, "%s: %.*s", json_get_text(row, "status"),
			   (int)strcspn(reason, "\n"), reason);
	else
		printf("%s" RESULT_COLUMNS, cost.text, format_time(mean_ms).text,
		       label_printf("%.0f%%", 100 * spread).text,
		       format_time(json_get_number(row, "cpu_ms")).text,
		       size_text(row, "peak_memory_kib").text, rate_text(row, "hashes_per_s").text,
		       rate_text(row, "mib_per_s").text, rate_text(row, "cycles_per_byte").text);
}

static void set_measurements(json_object *object, const struct row_writer *writer,
			     const struct row *row)
{
	static const struct series none = { .total_ms = NAN,
					    .min_ms = NAN,
					    .max_ms = NAN,
					    .cpu_ms = NAN,
					    .cycles = NAN,
					    .hashes_per_s = NAN };
	const struct series *series = *row->reason.text ? &none : &row->series;
	double count = (double)series->count, mean_ms = series->total_ms / count, stddev_ms = NAN;
	double memory_kib = row->run.cost.memory_kib ? (double)row->run.cost.memory_kib : NAN;
	double cycles_per_byte = series->cycles / count / (memory_kib * 1024);

	if (count > 1)
		stddev_ms =
			sqrt(fmax(series->squares - count * mean_ms * mean_ms, 0) / (count - 1));
	json_set_count(object, "runs", count_or_null(series->count));
	json_set_number(object, "mean_ms", mean_ms);
	json_set_number(object, "min_ms", series->min_ms);
	json_set_number(object, "max_ms", series->max_ms);
	json_set_number(object, "stddev_ms", stddev_ms);
	json_set_number(object, "cpu_ms", series->cpu_ms / count);
	json_set_count(object, "peak_memory_kib", count ? (int64_t)series->peak_memory_kib : -1);
	json_set_number(object, "hashes_per_s", series->hashes_per_s);
	json_set_number(object, "mib_per_s", series->hashes_per_s * memory_kib / KIB_PER_MIB);
	json_set_number(object, "cycles_per_byte", cycles_per_byte);
	json_set_text(object, "cycle_counter",
		      isnan(cycles_per_byte) ? NULL : writer->cycle_counter);
}

static json_object *row_to_json(const struct row_writer *writer, const struct row *row)
{
	json_object *object = json_object_new_object();
	const struct run *run = &row->run;

	json_set_text(object, "kdf", run->kdf->name);
	json_set_text(object, "impl", run->kdf->library->name);
	json_set_count(object, "asked_memory_kib", count_or_null(row->asked_memory_kib));
	document_set_shape(object, run->kdf, &run->cost);
	json_set_count(object, "t_cost", run->cost.t_cost);
	json_set_count(object, "jobs", row->jobs);
	json_set_count(object, "password_length", run->password_length);
	json_set_count(object, "salt_length", run->salt_length);
	json_set_count(object, "output_length", run->cost.output_length);
	json_set_text(object, "status", row->status);
	set_measurements(object, writer, row);
	json_set_count(object, "code_bytes", count_or_null(run->kdf->code_bytes));
	json_set_text(object, "reason", *row->reason.text ? row->reason.text : NULL);
	json_set_count(object, "disturbed_runs",
		       row->series.count ? row->series.disturbed_count : -1);
	return object;
}

static void begin(void *context, const struct machine *machine, uint64_t points)
{
	const struct row_writer *writer = context;
	CLEANUP(json_release) json_object *document = document_new(machine);

	if (writer->shape != SHAPE_JSON)
		return;
	json_set_count(document, "points", (int64_t)points);
	json_output_begin_rows(document);
}

static int write_row(void *context, const struct row *row)
{
	struct row_writer *writer = context;
	CLEANUP(json_release) json_object *object = row_to_json(writer, row);
	int r = 0;

	interrupt_hold();
	if (writer->shape == SHAPE_JSON) {
		json_output_add_row(object);
	} else if (writer->shape == SHAPE_CSV) {
		if (writer->count == 0)
			csv_write_header(stdout, object);
		csv_write_row(stdout, object);
	} else {
		row_text_write(object, writer->cycle_counter, &writer->heading);
	}
	if (output_flush() != 0)
		r = fail(-ENOSYS, "the sweep was stopped after %zu rows", writer->count);
	writer->count++;
	interrupt_release();
	return r;
}

struct row_sink rows_sink(struct row_writer *writer)
{
	writer->cycle_counter = meter_cycle_counter_name();
	return (struct row_sink){ begin, write_row, writer };
}
