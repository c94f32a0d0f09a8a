// SPDX-License-Identifier: GPL-2.0-or-later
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

	if (!with_memory)
		cost.memory_kib = 0;
	heading = kdf_describe(kdf, &cost);
	if (kdf->usual_output_length)
		line_append(&heading, ", %u-bit key", 8 * cost.output_length);
	if (result->profile)
		line_append(&heading, ", through %s, from %s", kdf->library->name,
			    with_memory ? "a profile" : result->profile);
	else if (kdf->family != KDF_PHS && (!isnan(result->least.ms) || !with_memory))
		line_append(&heading, ", timed through %s %s", kdf->library->name,
			    kdf->library->version());
	wrap_print(out, "", "%s", heading.text);
	fputc('\n', out);
}

static struct label step_text(struct step step, int digits)
{
	if (isnan(step.ms))
		return label_printf("-");
	return label_printf("t=%-*u %s", digits + 1, step.t_cost, format_time(step.ms).text);
}

static struct label size_text(uint64_t kib, const char *for_no_size)
{
	return kib ? format_size(kib) : label_printf("%s", for_no_size);
}

static int digits_of(uint32_t t_cost)
{
	return snprintf(NULL, 0, "%u", t_cost);
}

/* The results of one KDF, with a row for each size. */
struct grid {
	const struct result *results;
	size_t count, per_shape;
	int least_digits; /* that line up the times of the least costs */
};

/* The digits that line up the times in a result's column. */
static int column_digits(const struct grid *grid, const struct result *result)
{
	int digits = 1;

	for (size_t i = (size_t)(result - grid->results) % grid->per_shape; i < grid->count;
	     i += grid->per_shape)
		digits = MAX(digits, digits_of(grid->results[i].cost.t_cost));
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
	if (!result->cost.memory_kib)
		return label_printf("-");
	return format_size(kdf_unlock_kib(result->cost.memory_kib));
}

static struct line attack_text(const struct result *result)
{
	const struct keyslot_cost cost = result_keyslot_cost(result);

	if (result->random_key)
		return line_printf("cannot guess a random key");
	if (attack_why_unknown(&cost))
		return line_printf("no estimate: %s", attack_why_unknown(&cost));
	return line_printf("roughly %s guesses a second on one " ATTACK_GPU " (" ATTACK_BASIS ")",
			   attack_format_rate(result_guesses_per_s(result)).text);
}

static struct line measured_text(const struct result *result)
{
	struct line text = line_printf("%s", format_time(result->measured_ms).text);

	if (result->action && result->slowdown.source)
		line_append(&text, " here, in Linux");
	if (!result->action && result->measured_under_load)
		line_append(&text, " under load, which counts as %s",
			    format_time(result->predicted_ms).text);
	return text;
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
		table_add(table_add_headings(&table, "measured"), "%s", measured_text(result).text);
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
	if (!isnan(result_guesses_per_s(result)))
		table_add(table_add_headings(&table, "enough"), "%s",
			  attack_describe_enough(result_guesses_per_s(result)).text);
	table_print(out, &table);
	if (!*args.text || result->action)
		return;
	fputc('\n', out);
	wrap_command(out, 2, args.text);
}

/* A profile is named only where it is not the one in the heading. */
static void add_cell(struct table *table, const struct grid *grid, const struct result *result)
{
	const struct step step = { result->cost.t_cost, result->predicted_ms };
	struct line text = line_printf("%s", step_text(step, column_digits(grid, result)).text);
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
		line_append(&text, " (measured %s)", measured_text(result).text);
	if (!result_has_cost(result))
		TEXT_COPY(text.text, status_name(result->status));
	table_add(table, "%s", text.text);
}

static void add_shape_row(struct table *table, const struct grid *grid,
			  const struct result *results)
{
	uint64_t asked_kib = results->cell.asked_memory_kib, kib;
	const struct result *unadjusted = results;
	struct label size, m_cost = { "-" }, fastest = { "-" }, needs = { "-" };

	for (size_t i = 0; i < grid->per_shape; i++)
		if (!results[i].adjusted_memory)
			unadjusted = &results[i];
	kib = unadjusted->cost.memory_kib;
	if (unadjusted->adjusted_memory || results->cell.auto_memory) {
		size = size_text(asked_kib, "auto");
	} else {
		size = size_text(kib, "-");
		if (asked_kib && kib != asked_kib)
			size = label_printf("%s, for %s", format_size(kib).text,
					    format_size(asked_kib).text);
		fastest = step_text(unadjusted->least, grid->least_digits);
		needs = free_memory_text(unadjusted);
	}
	if (!isnan(unadjusted->least.ms))
		m_cost = label_printf("%u", unadjusted->cost.m_cost);

	table_add_row(table);
	table_add(table, "%s", size.text);
	if (results->cell.kdf->memory == MEMORY_OPAQUE)
		table_add(table, "%s", m_cost.text);
	table_add(table, "%s", fastest.text);
	for (size_t i = 0; i < grid->per_shape; i++)
		add_cell(table, grid, &results[i]);
	table_add(table, "%s", needs.text);
}

static void write_enough(FILE *out, const struct grid *grid)
{
	const char *why_unknown = NULL;
	double fastest = NAN;

	FOR_EACH (result, grid->results, grid->count) {
		const struct keyslot_cost cost = result_keyslot_cost(result);

		fastest = fmax(fastest, result_guesses_per_s(result));
		if (result_has_cost(result) && attack_why_unknown(&cost))
			why_unknown = attack_why_unknown(&cost);
	}
	if (why_unknown || !isnan(fastest))
		fputc('\n', out);
	if (!isnan(fastest))
		wrap_print(out,
			   "  enough: ", "%s, in the weakest cell%s. The rate is " ATTACK_BASIS ".",
			   attack_describe_enough(fastest).text,
			   why_unknown ? " that has an estimate" : "");
	if (why_unknown)
		wrap_print(out, "  ", "No attack estimate: %s.", why_unknown);
}

static void write_footnote(FILE *out, const struct result *result)
{
	struct line text = neighbours_text(result);

	if (result->cost.memory_kib)
		text = line_printf("%s: %s", format_size(result->cost.memory_kib).text, text.text);
	wrap_print(out, "  * ", "%s", text.text);
}

static void write_grid(FILE *out, const struct result *results, size_t count, size_t per_shape)
{
	CLEANUP(table_free) struct table table = { 0 };
	struct grid grid = { results, count, per_shape, 1 };

	write_heading(out, results, false);
	table_add_headings(&table, "memory");
	if (results->cell.kdf->memory == MEMORY_OPAQUE)
		table_add(&table, "m_cost");
	table_add(&table, "fastest");
	for (size_t i = 0; i < per_shape; i++) {
		double target_ms = results[i].cell.target_ms;

		table_add(&table, "%s", isnan(target_ms) ? "given" : format_time(target_ms).text);
	}
	table_add(&table, "needs free");
	for (size_t i = 0; i < count; i += per_shape)
		grid.least_digits = MAX(grid.least_digits, digits_of(results[i].least.t_cost));
	for (size_t i = 0; i < count; i += per_shape)
		add_shape_row(&table, &grid, results + i);
	table_print(out, &table);
	for (size_t i = 0; i < count; i++)
		if (is_between_steps(&results[i]))
			write_footnote(out, &results[i]);
	write_enough(out, &grid);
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
		if (first)
			fputc('\n', out);
		write_grid(out, results + first, end - first, report->results_per_shape);
	}
}
