// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "audit/attack.h"
#include "base/units.h"
#include "base/wrap.h"
#include "report/formats.h"
#include "report/table.h"

static void write_heading(FILE *out, const struct result *result, bool with_memory)
{
	const struct kdf *kdf = result->cell.kdf;
	struct kdf_cost cost = result->cost;
	struct line heading;

	cost.memory_kib = with_memory ? cost.memory_kib : 0;
	heading = kdf_describe(kdf, &cost);
	if (kdf->usual_output_length)
		line_append(&heading, ", %u-bit key", 8 * cost.output_length);
	if (result->profile)
		line_append(&heading, ", through %s, from %s", kdf->library->name,
			    with_memory ? "a profile" : result->profile);
	else if (kdf->family != KDF_PHS && (!isnan(result->least.ms) || !with_memory))
		line_append(&heading, ", timed through %s %s", kdf->library->name,
			    kdf->library->version());
	wrap_print(out, "", heading.text);
	fputc('\n', out);
}

static struct label step_text(struct step step, int digits)
{
	return isnan(step.ms) ? label_printf("-")
			      : label_printf("t=%-*u %s", digits + 1, step.t_cost,
					     format_time(step.ms).text);
}

static int digits_of(uint32_t t_cost)
{
	return snprintf(NULL, 0, "%u", t_cost);
}

/* The results of one KDF, with a row for each size. */
struct grid {
	const struct result *results;
	size_t count, per_shape;
};

/* The digits that line up the times of a target's column, or without one, of the least costs. */
static int column_digits(const struct grid *grid, const struct result *in_column)
{
	size_t first = in_column ? (size_t)(in_column - grid->results) % grid->per_shape : 0;
	int digits = 1;

	for (size_t i = first; i < grid->count; i += grid->per_shape)
		digits = MAX(digits, digits_of(in_column ? grid->results[i].cost.t_cost
							 : grid->results[i].least.t_cost));
	return digits;
}

static struct line neighbours_text(const struct result *result)
{
	return line_printf("t=%u takes %s and leaves %.0f%% of %s unused; t=%u takes %s",
			   result->below.t_cost, format_time(result->below.ms).text,
			   100 * (1 - result->below.ms / result->cell.target_ms),
			   format_time(result->cell.target_ms).text, result->above.t_cost,
			   format_time(result->above.ms).text);
}

static bool is_between_steps(const struct result *result)
{
	return result->status == STATUS_COARSE && !isnan(result->below.ms) &&
	       !isnan(result->above.ms);
}

static struct label free_memory_text(const struct result *result)
{
	uint64_t memory_kib = result->cost.memory_kib;

	return memory_kib ? format_size(roundup(memory_kib + UNLOCK_OVERHEAD_KIB, KIB_PER_MIB))
			  : label_printf("-");
}

static struct line attack_text(const struct result *result)
{
	const struct keyslot_cost cost = result_keyslot_cost(result);

	if (result->random_key)
		return line_printf("cannot guess a random key");
	if (attack_why_unknown(&cost))
		return line_printf("no estimate: %s", attack_why_unknown(&cost));
	return line_printf("roughly %s guesses a second on one " ATTACK_GPU,
			   attack_format_rate(result_guesses_per_s(result)).text);
}

static void write_one(FILE *out, const struct result *result)
{
	CLEANUP(table_free) struct table table = { 0 };
	struct line args = args_for_cryptsetup(result);
	const struct kdf *kdf = result->cell.kdf;

	write_heading(out, result, true);
	if (result->action)
		table_add(table_add_headings(&table, "keyslot"), "%d, %s", result->keyslot,
			  result->action);
	table_add(table_add_headings(&table, "t_cost"), "%u", result->cost.t_cost);
	if (!isnan(result->predicted_ms) && isnan(result->low_ms))
		table_add(table_add_headings(&table, "unlock"), "%s predicted",
			  format_time(result->predicted_ms).text);
	else if (!isnan(result->predicted_ms))
		table_add(table_add_headings(&table, "unlock"), "%s predicted (%s to %s)",
			  format_time(result->predicted_ms).text, format_time(result->low_ms).text,
			  format_time(result->high_ms).text);
	if (!isnan(result->measured_ms))
		table_add(table_add_headings(&table, "measured"), "%s%s",
			  format_time(result->measured_ms).text,
			  result->action && result->slowdown.source ? " here, in Linux" : "");
	if (result->cumulative_ms > 1.01 * result->predicted_ms)
		table_add(table_add_headings(&table, "wait"),
			  "%s with the keyslots that are tried first",
			  format_time(result->cumulative_ms).text);
	if (is_between_steps(result))
		table_add(table_add_headings(&table, "steps"), "%s", neighbours_text(result).text);
	if (result->cell.asked_memory_kib &&
	    result->cost.memory_kib != result->cell.asked_memory_kib)
		table_add(table_add_headings(&table, "memory"), "%s, where %s %s",
			  format_size(result->cost.memory_kib).text,
			  format_size(result->cell.asked_memory_kib).text,
			  result->cell.default_memory ? "is the default" : "was asked");
	if (kdf->memory == MEMORY_OPAQUE)
		table_add(table_add_headings(&table, "m_cost"), "%u", result->cost.m_cost);
	if (kdf->library->setting)
		table_add(table_add_headings(&table, "setting"), "%s",
			  kdf->library->setting(kdf, &result->cost).text);
	if (result->profile)
		table_add(table_add_headings(&table, "profile"), "%s%s", result->profile,
			  result->interpolated ? ", interpolated" : "");
	if (result->cost.memory_kib)
		table_add(table_add_headings(&table, "needs"), "%s of free memory",
			  free_memory_text(result).text);
	table_add(table_add_headings(&table, "attacker"), "%s", attack_text(result).text);
	table_print(out, &table);
	if (!*args.text || result->action)
		return;
	fputc('\n', out);
	wrap_command(out, 2, args.text);
}

/* A profile is named only where it is not the one in the heading. */
static void add_cell(struct table *table, const struct grid *grid, const struct result *result)
{
	struct line text = line_printf(
		"%s", step_text((struct step){ result->cost.t_cost, result->predicted_ms },
				column_digits(grid, result))
			      .text);
	const struct kdf *kdf = result->cell.kdf;

	if (result->status == STATUS_COARSE)
		line_append(&text, " *");
	if (kdf->library->setting && result_has_cost(result))
		line_append(&text, "  %s", kdf->library->setting(kdf, &result->cost).text);
	if (result->profile != grid->results->profile && result->profile)
		line_append(&text, " (%s)", result->profile);
	if (result->interpolated)
		line_append(&text, ", interpolated");
	if (result->adjusted_memory || result->cell.auto_memory)
		line_append(&text, " at %s", format_size(result->cost.memory_kib).text);
	if (!isnan(result->measured_ms))
		line_append(&text, " (measured %s)", format_time(result->measured_ms).text);
	table_add(table, "%s", result_has_cost(result) ? text.text : status_name(result->status));
}

static void add_shape_row(struct table *table, const struct grid *grid,
			  const struct result *results)
{
	size_t count = grid->per_shape;
	const struct result *unadjusted = results;
	uint64_t asked_kib = results->cell.asked_memory_kib;
	bool has_no_size;

	table_add_row(table);
	for (size_t i = 0; i < count; i++)
		if (!results[i].adjusted_memory)
			unadjusted = &results[i];
	has_no_size = unadjusted->adjusted_memory || results->cell.auto_memory;
	if (has_no_size)
		table_add(table, "%s", asked_kib ? format_size(asked_kib).text : "auto");
	else if (asked_kib && unadjusted->cost.memory_kib != asked_kib)
		table_add(table, "%s, for %s", format_size(unadjusted->cost.memory_kib).text,
			  format_size(asked_kib).text);
	else
		table_add(table, "%s",
			  unadjusted->cost.memory_kib
				  ? format_size(unadjusted->cost.memory_kib).text
				  : "-");
	if (results->cell.kdf->memory == MEMORY_OPAQUE)
		table_add(table, "%s",
			  isnan(unadjusted->least.ms)
				  ? "-"
				  : label_printf("%u", unadjusted->cost.m_cost).text);
	table_add(table, "%s",
		  has_no_size ? "-" : step_text(unadjusted->least, column_digits(grid, NULL)).text);
	for (size_t i = 0; i < count; i++)
		add_cell(table, grid, &results[i]);
	table_add(table, "%s", has_no_size ? "-" : free_memory_text(unadjusted).text);
}

/* The same grid again, with the attacker's rates. */
static void write_attack_grid(FILE *out, const struct result *results, size_t count,
			      size_t per_shape)
{
	CLEANUP(table_free) struct table table = { 0 };
	const char *why_unknown = NULL;
	bool any_known = false;

	for (const struct result *result = results; result < results + count; result++) {
		const struct keyslot_cost cost = result_keyslot_cost(result);
		double rate = result_guesses_per_s(result);
		uint64_t asked_kib = result->cell.asked_memory_kib;

		if ((size_t)(result - results) % per_shape == 0) {
			table_add_row(&table);
			table_add(&table, "%s", asked_kib ? format_size(asked_kib).text : "");
		}
		table_add(&table, "%s", isnan(rate) ? "-" : attack_format_rate(rate).text);
		any_known |= !isnan(rate);
		if (result_has_cost(result) && isnan(rate))
			why_unknown = attack_why_unknown(&cost);
	}
	if (any_known) {
		fputc('\n', out);
		wrap_print(
			out, "  ",
			"An attacker's guesses a second in these cells, roughly, on one " ATTACK_GPU
			":");
		table_print(out, &table);
	}
	if (!why_unknown)
		return;
	fputs(any_known ? "" : "\n", out);
	wrap_print(out, "  ",
		   line_printf("No %sestimate: %s.", any_known ? "" : "attack ", why_unknown).text);
}

static void write_grid(FILE *out, const struct result *results, size_t count, size_t per_shape)
{
	CLEANUP(table_free) struct table table = { 0 };

	table_add_headings(&table, results->cell.kdf->memory == MEMORY_OPAQUE
					   ? "memory|m_cost|fastest"
					   : "memory|fastest");
	write_heading(out, results, false);
	for (size_t i = 0; i < per_shape; i++)
		table_add(&table, "%s",
			  isnan(results[i].cell.target_ms)
				  ? "given"
				  : format_time(results[i].cell.target_ms).text);
	table_add(&table, "needs free");
	for (size_t i = 0; i < count; i += per_shape)
		add_shape_row(&table, &(struct grid){ results, count, per_shape }, results + i);
	table_print(out, &table);
	for (size_t i = 0; i < count; i++)
		if (is_between_steps(&results[i]))
			wrap_print(
				out, "  * ",
				line_printf("%s%s%s",
					    results[i].cost.memory_kib
						    ? format_size(results[i].cost.memory_kib).text
						    : "",
					    results[i].cost.memory_kib ? ": " : "",
					    neighbours_text(&results[i]).text)
					.text);
	write_attack_grid(out, results, count, per_shape);
}

void text_write(FILE *out, const struct report *report)
{
	const struct result *results = report->results;

	if (report->result_count == 1) {
		write_one(out, results);
		return;
	}
	for (size_t first = 0, end = 0; first < report->result_count; first = end) {
		while (end < report->result_count &&
		       results[end].cell.kdf == results[first].cell.kdf)
			end++;
		fputs(first ? "\n" : "", out);
		write_grid(out, results + first, end - first, report->results_per_shape);
	}
}
