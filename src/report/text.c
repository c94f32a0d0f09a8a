// SPDX-License-Identifier: GPL-2.0-or-later
/* A calibration's answers for people: one answer in rows, and several in a grid. */
#include "audit/attack.h"
#include "base/units.h"
#include "calibrate/stronger.h"
#include "report/formats.h"
#include "report/strength.h"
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
	else if (kdf->family != KDF_PHS)
		line_append(&heading, ", timed through %s %s", kdf->library->name,
			    kdf->library->version());
	wrap_print(out, "", "%s", heading.text);
	fputc('\n', out);
}

static struct line neighbours_text(const struct result *result)
{
	enum kdf_family family = result->cell.kdf->family;

	return line_printf("%s with %s, which leaves %.0f%% of %s unused; %s with %s",
			   format_time(result->below.ms).text,
			   kdf_describe_t_cost(family, result->below.t_cost).text,
			   100 * (1 - result->below.ms / result->cell.target_ms),
			   format_time(result->cell.target_ms).text,
			   format_time(result->above.ms).text,
			   kdf_describe_t_cost(family, result->above.t_cost).text);
}

static bool is_between_steps(const struct result *result)
{
	return result->status == STATUS_COARSE && !isnan(result->below.ms) &&
	       !isnan(result->above.ms);
}

static struct line measured_text(const struct result *result)
{
	struct line text = line_printf("%s", format_time(result->measured_ms).text);

	if (result->measured_under_load)
		line_append(&text, " under load, which counts as %s",
			    format_time(result->predicted_ms).text);
	return text;
}

static void write_cost(FILE *out, const struct result *result)
{
	const struct cell *cell = &result->cell;
	const struct kdf *kdf = cell->kdf;

	ROW(out, kdf_t_cost_name(kdf->family), "%u", result->cost.t_cost);
	ROW(out, "wait", "%s, likely between %s and %s", format_time(result->predicted_ms).text,
	    format_time(result->low_ms).text, format_time(result->high_ms).text);
	if (!isnan(result->measured_ms))
		ROW(out, "measured", "%s", measured_text(result).text);
	if (is_between_steps(result))
		ROW(out, "steps", "%s", neighbours_text(result).text);
	if (cell->asked_memory_kib && result->cost.memory_kib != cell->asked_memory_kib)
		ROW(out, "memory", "%s, where %s %s", format_size(result->cost.memory_kib).text,
		    format_size(cell->asked_memory_kib).text,
		    cell->default_memory ? "is the default" : "was asked");
	if (kdf->memory == MEMORY_OPAQUE)
		ROW(out, "--m-cost", "%u", result->cost.m_cost);
	if (kdf->library->setting)
		ROW(out, "setting", "%s", kdf->library->setting(kdf, &result->cost).text);
	if (result->profile)
		ROW(out, "profile", "%s%s", result->profile,
		    result->interpolated ? ", interpolated" : "");
	if (result->cost.memory_kib)
		ROW(out, "needs", "%s of free memory",
		    format_size(kdf_unlock_kib(result->cost.memory_kib)).text);
}

static void write_one(FILE *out, const struct result *result)
{
	const struct keyslot_cost cost = result_keyslot_cost(result);
	struct line args = args_for_cryptsetup(result);

	write_heading(out, result, true);
	write_cost(out, result);
	if (kdf_fits_keyslot(result->cell.kdf))
		strength_write(out, NULL, &cost, "");
	if (result->stronger.factor)
		ROW(out, "stronger", "%s in the same wait",
		    strength_describe_stronger(result, false).text);
	if (!*args.text)
		return;
	fputs("\nFor cryptsetup:\n", out);
	wrap_command(out, 2, args.text);
}

/* The results of one KDF, by size and then by target. */
struct grid {
	const struct result *results;
	size_t count, targets;
	bool has_rates;
};

static double likely_rate(const struct result *result)
{
	const struct keyslot_cost cost = result_keyslot_cost(result);

	return result_has_cost(result) ? keyslot_likely_guesses_per_s(&cost) : NAN;
}

static bool is_sound(const struct result *result)
{
	const struct keyslot_cost cost = result_keyslot_cost(result);

	return result_has_cost(result) && !keyslot_missed_minimum(&cost);
}

static struct label size_text(const struct result *result)
{
	uint64_t asked_kib = result->cell.asked_memory_kib, kib = result->cost.memory_kib;

	if (!kib || !result_has_cost(result))
		kib = asked_kib ?: kib;
	if (!kib)
		return label_printf("-");
	if (asked_kib && kib != asked_kib)
		return label_printf("%s, for %s", format_size(kib).text,
				    format_size(asked_kib).text);
	return format_size(kib);
}

static struct line why_no_cost(const struct result *result)
{
	if (result_is_too_slow(result))
		return line_printf("too slow: %s or more", format_time(result->least.ms).text);
	if (result->status == STATUS_UNREACHABLE)
		return line_printf("too quick: %s at most", format_time(result->below.ms).text);
	return line_printf(result->status == STATUS_NO_MEMORY ? "does not fit" : "failed");
}

/* `first` is the first sound result for the same target, or NULL. */
static struct line remark_on(const struct grid *grid, const struct result *result,
			     const struct result *first)
{
	const struct kdf *kdf = result->cell.kdf;
	double factor = first ? likely_rate(first) / likely_rate(result) : NAN;
	struct line text = { "" };

	if (!result_has_cost(result))
		return why_no_cost(result);
	if (kdf->library->setting)
		line_add_item(&text, kdf->library->setting(kdf, &result->cost).text);
	if (!is_sound(result) && result->cost.memory_kib)
		line_add_item(&text, "too little memory");
	else if (!is_sound(result))
		line_add_item(&text, "too weak");
	else if (first && factor >= STRONGER_LEAST_FACTOR)
		line_add_item(&text, line_printf("%gx as strong as %s", attack_round(factor),
						 format_size(first->cost.memory_kib).text)
					     .text);
	if (result->profile && result->profile != grid->results->profile)
		line_add_item(&text, result->profile);
	if (result->interpolated)
		line_add_item(&text, "interpolated");
	if (!isnan(result->measured_ms))
		line_add_item(&text, line_printf("measured %s", measured_text(result).text).text);
	return text;
}

static void add_cells(struct table *table, const struct grid *grid, const struct result *result)
{
	const struct keyslot_cost cost = result_keyslot_cost(result);
	const struct kdf *kdf = result->cell.kdf;

	if (kdf->memory != MEMORY_NONE)
		table_add(table, "%s", size_text(result).text);
	if (kdf->memory == MEMORY_OPAQUE)
		table_add(table, isnan(result->least.ms) ? "-" : "%u", result->cost.m_cost);
	table_add(table, result_has_cost(result) ? "%u" : "-", result->cost.t_cost);
	table_add(table, "%s%s", format_time(result->predicted_ms).text,
		  result->status == STATUS_COARSE ? " *" : "");
	if (!isnan(likely_rate(result)))
		table_add(table, "%s%s",
			  attack_format_rate(attack_likely_guesses_per_s(&cost)).text,
			  attack_describe_ceiling(&cost, "").text);
	else if (grid->has_rates)
		table_add(table, "-");
}

/* The sizes of one target stand together, since those are what a reader chooses between. */
static void add_target(struct table *table, const struct grid *grid, size_t target)
{
	const struct result *first = NULL;

	for (size_t i = target; i < grid->count; i += grid->targets) {
		const struct result *result = &grid->results[i];

		table_add_row(table);
		table_add(table, "%s", i == target ? format_time(result->cell.target_ms).text : "");
		add_cells(table, grid, result);
		table_add(table, "%s", remark_on(grid, result, first).text);
		if (!first && is_sound(result))
			first = result;
	}
}

static void write_table(FILE *out, const struct grid *grid)
{
	CLEANUP(table_free) struct table table = { 0 };
	const struct kdf *kdf = grid->results->cell.kdf;

	table_add_headings(&table, "target");
	if (kdf->memory != MEMORY_NONE)
		table_add(&table, "memory");
	if (kdf->memory == MEMORY_OPAQUE)
		table_add(&table, "--m-cost");
	table_add(&table, "%s", kdf_t_cost_name(kdf->family));
	table_add(&table, "wait");
	if (grid->has_rates)
		table_add(&table, "guesses/s");
	for (size_t target = 0; target < grid->targets; target++)
		add_target(&table, grid, target);
	table_print(out, &table);
}

/* The cells of one size fail alike, and share a note. */
static void write_footnotes(FILE *out, const struct grid *grid)
{
	struct line last = { "" };

	FOR_EACH (result, grid->results, grid->count) {
		struct line why = result_why_no_cost(result);

		if (is_between_steps(result) && result->cost.memory_kib)
			wrap_print(out, "  * ", "%s: %s", format_size(result->cost.memory_kib).text,
				   neighbours_text(result).text);
		else if (is_between_steps(result))
			wrap_print(out, "  * ", "%s", neighbours_text(result).text);
		if (result->status < STATUS_NO_MEMORY || text_equal(why.text, last.text))
			continue;
		wrap_print(out, "  - ", "%s", why.text);
		last = why;
	}
}

static void write_strength(FILE *out, const struct grid *grid, bool with_stronger)
{
	const struct result *weakest = NULL, *strongest = NULL;
	bool has_ceiling = false;

	FOR_EACH (result, grid->results, grid->count) {
		const struct keyslot_cost cost = result_keyslot_cost(result);

		if (isnan(likely_rate(result)))
			continue;
		has_ceiling |= *attack_describe_ceiling(&cost, "").text != '\0';
		if (!strongest || likely_rate(result) < likely_rate(strongest))
			strongest = result;
		if (is_sound(result) &&
		    (!weakest || result_guesses_per_s(result) > result_guesses_per_s(weakest)))
			weakest = result;
	}
	if (!strongest)
		return;
	fputc('\n', out);
	ROW(out, "guesses/s", "an attacker's on an " ATTACK_GPU "%s",
	    has_ceiling ? ", and at most on a larger one" : "");
	if (weakest)
		strength_write_enough(out, (struct keyslot_cost[]){ result_keyslot_cost(weakest) });
	if (with_stronger && strongest->stronger.factor)
		ROW(out, "stronger", "%s as %s",
		    strength_describe_stronger(strongest, grid->targets > 1).text,
		    format_size(strongest->cost.memory_kib).text);
}

static void write_grid(FILE *out, const struct report *report, size_t first, size_t end)
{
	struct grid grid = { report->results + first, end - first, report->results_per_shape,
			     false };

	for (size_t i = 0; i < grid.count; i++)
		grid.has_rates |= !isnan(likely_rate(&grid.results[i]));
	write_heading(out, grid.results, false);
	write_table(out, &grid);
	write_footnotes(out, &grid);
	write_strength(out, &grid, !*report->usual_command.text);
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
		write_grid(out, report, first, end);
	}
	if (!*report->usual_command.text)
		return;
	fputc('\n', out);
	wrap_print(out, "", "For most disks, take the most memory that unlocks in two seconds:");
	wrap_command(out, 2, report->usual_command.text);
}
