// SPDX-License-Identifier: GPL-2.0-or-later
/* The later steps of a write: the cost, the change and the report. */
#include "cli/write_job.h"

#include <inttypes.h>
#include <math.h>

#include "base/message.h"
#include "cli/estimate.h"
#include "cli/explain.h"
#include "cli/progress.h"
#include "cli/review.h"
#include "kdf/libcryptsetup.h"
#include "luks/backup.h"
#include "luks/edit.h"

/* Everything in the options that decides the cost and the keyslot. Defaults are left out. */
static struct line describe_request(const struct options *options, const struct kdf *kdf)
{
	const struct {
		const char *name;
		uint64_t value;
	} parts[] = {
		{ "memory_kib",
		  list_first(&options->memory_kib, list_first(&options->m_cost, UNSET)) },
		{ "target_ms", list_first(&options->target_ms, UNSET) },
		{ "t_cost", list_first(&options->t_cost, UNSET) },
		{ "threads", list_first(&options->threads, UNSET) },
		{ "min_memory_kib", options->min_memory_kib },
		{ "unlock_memory_kib", options->unlock_memory_kib },
		{ "round", options->rounding },
		{ "unlocker", options->unlocker },
		{ "slowdown_percent",
		  options->slowdown ? (uint64_t)(100 * options->slowdown) : UNSET },
		{ "profiles", options->profiles.count ?: UNSET },
		{ "priority", options->priority },
		{ "allow_weak", options->allow_weak ? 1 : UNSET },
		{ "new_keyslot", options->new_key_slot },
	};
	struct line text = line_printf("%s", kdf->name);

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (parts[i].value != UNSET)
			line_append(&text, " %s=%" PRIu64, parts[i].name, parts[i].value);
	return text;
}

bool write_is_second_run(const struct write_job *job)
{
	const struct plan *plan = &job->writer.plan;
	bool written = header_keyslot_with_salt(write_header(job), &plan->new.salt);
	/* A default memory may have shrunk since, because the first run ran out of it. */
	bool fits = written || plan->new.kdf.cost.memory_kib <= job->result.cost.memory_kib;

	return plan->token >= 0 && fits &&
	       text_equal(plan->request.text,
			  describe_request(job->options, job->result.cell.kdf).text);
}

void write_shape_plan(struct write_job *job)
{
	const struct kdf *kdf = job->result.cell.kdf;
	struct plan *plan = &job->writer.plan;

	plan->request = describe_request(job->options, kdf);
	plan->new.priority = (enum priority)option_or(job->options->priority, plan->new.priority);
	plan->new.kdf.family = kdf->family;
	plan->new.kdf.cost = job->result.cost;
	if (kdf->hash)
		TEXT_COPY(plan->new.kdf.hash.text, kdf->hash);
	/* The best case, for the checks that can come before measuring. */
	if (!job->options->t_cost.count)
		plan->new.kdf.cost.t_cost = kdf->scale.max_t_cost;
}

static uint32_t derived_key_length(const struct write_job *job)
{
	size_t length = job->writer.plan.cipher_key_length;

	if (length == 0)
		crypt_keyslot_get_encryption(job->writer.snapshot.context, CRYPT_ANY_SLOT, &length);
	return (uint32_t)length;
}

int write_choose_cost(struct write_job *job)
{
	struct timing_source source = timings_source(&job->timings);
	struct cell cell = job->request.cells[0];
	int r;

	job->result.cost.output_length = derived_key_length(job);
	if (job->options->t_cost.count && !job->options->verify)
		return 0;
	explain_machine(&job->timings);
	r = estimate_digest_ms(&job->timings, &job->current, &cell.extra_ms);
	if (r < 0)
		return r;
	cell.cost.output_length = libcryptsetup_timeable_length(job->result.cost.output_length);
	job->result = solve_cell(&cell, &source);
	progress_pause();
	if (explain_verdict(job->options, &job->result) < 0)
		return explain_and_report(&job->timings, &job->result, 1, 1);
	job->writer.plan.new.kdf.cost = job->result.cost;
	return 0;
}

bool write_is_satisfied_by(const struct write_job *job, const struct keyslot *keyslot)
{
	const struct keyslot_cost *wanted = &job->writer.plan.new.kdf;
	double ratio = (double)keyslot->kdf.cost.t_cost / wanted->cost.t_cost;
	double tolerance = job->options->t_cost.count ? 0 : options_tolerance(job->options);
	bool may_lower = job->options->allow_weak || job->options->t_cost.count;

	return keyslot_same_shape(&keyslot->kdf, wanted) && ratio >= 1 - tolerance &&
	       (ratio <= 1 + tolerance || !may_lower);
}

static int report(struct write_job *job, const char *action, int number, const struct label *salt)
{
	struct result *result = &job->result;
	bool unlocks_here = timings_are_of_this_machine(&job->timings);
	double before_ms = result->cumulative_ms - fmax(result->predicted_ms, 0);

	progress_pause();
	result->action = action;
	result->keyslot = number;
	result->measured_ms = writer_unlock_ms(&job->writer, salt);
	if (isnan(result->predicted_ms))
		result->cumulative_ms = unlocks_here ? before_ms + result->measured_ms : NAN;
	if (unlocks_here && fabs(result->measured_ms - result->predicted_ms) >
				    fmax(result->high_ms - result->predicted_ms, 100))
		notice("the keyslot opened in %s, outside the predicted range; the machine is busy "
		       "or has changed speed.",
		       format_time(result->measured_ms).text);
	explain_write_report(&job->timings, result, 1, 1);
	return 0;
}

static int prepare_device(struct write_job *job)
{
	const char *backup = job->options->backup_file;
	int r;

	if (backup && access(backup, F_OK) == 0)
		notice("%s exists and is kept as it is; no new backup is made.", backup);
	r = backup ? backup_write(&job->writer.snapshot, backup) : 0;
	if (r == 0 && job->stale_token >= 0)
		r = edit_remove_token(&job->writer.snapshot, job->stale_token);
	return r;
}

/* The result is for the cost that was found; the keyslot keeps its own. */
static void restate_result(struct write_job *job, const struct keyslot *keyslot)
{
	struct timing_source source = timings_source(&job->timings);
	struct result *result = &job->result;
	struct cell cell = result->cell;
	struct model model;

	cell.cost = result->cost;
	if (!isnan(result->predicted_ms) && source.model(source.context, &cell, &model) == 0)
		result_predict(result, &model, keyslot->kdf.cost.t_cost);
	result->cost.t_cost = keyslot->kdf.cost.t_cost;
}

int write_keep(struct write_job *job, const struct keyslot *keyslot)
{
	const struct options *options = job->options;
	const struct keyslot kept = *keyslot;
	enum priority priority = (enum priority)option_or(options->priority, kept.priority);
	bool writes = !options->dry_run && (priority != kept.priority || job->stale_token >= 0);
	int r = writes && options->backup_file
			? backup_check(&job->writer.snapshot, options->backup_file)
			: 0;

	explain_results(options, &job->result, 1);
	if (kept.kdf.cost.t_cost > job->result.cost.t_cost * (1 + options_tolerance(options)))
		notice("keyslot %d keeps t=%u, where t=%u would do; --allow-weak lowers it.",
		       kept.number, kept.kdf.cost.t_cost, job->result.cost.t_cost);
	restate_result(job, &kept);
	review_wait_for_kept(job, &kept, priority);
	if (r == 0 && writes)
		r = prepare_device(job);
	if (r == 0 && writes && priority != kept.priority)
		r = edit_set_priority(&job->writer.snapshot, kept.number, priority);
	review_warn_if_ignored(options, kept.number);
	if (r == 0 && priority != kept.priority)
		notice("keyslot %d %s the priority '%s'.", kept.number,
		       writes ? "now has" : "would get", priority_name(priority));
	return r < 0 ? r : report(job, "unchanged", kept.number, &kept.salt);
}

static void resume_result(struct write_job *job)
{
	struct result *result = &job->result;
	const struct plan *plan = &job->writer.plan;

	result->cost = plan->new.kdf.cost;
	result->cost.output_length = derived_key_length(job);
	result->adjusted_memory = result->cost.memory_kib != result->cell.asked_memory_kib;
	notice("%s an interrupted run: keyslot %d gets %s.",
	       job->options->dry_run ? "found" : "finishing", plan->new.number,
	       keyslot_describe(&plan->new.kdf).text);
}

int write_carry_out(struct write_job *job, bool resumed)
{
	struct plan *plan = &job->writer.plan;
	int planned_number = plan->new.number;
	int r;

	if (resumed)
		resume_result(job);
	if (job->options->dry_run)
		return report(job, "dry-run", planned_number, &plan->new.salt);
	r = prepare_device(job);
	if (r < 0)
		return r;
	if (plan->is_retune)
		notice("while keyslot %d is rewritten, the passphrase opens the spare keyslot %d.",
		       planned_number, plan->spare.number);
	progress_expect(2 * fmax(job->result.predicted_ms, 0));
	r = writer_finish(&job->writer);
	if (r < 0)
		return fail(r, "%s.\nNo key was lost. Run the same command again to finish.",
			    failure_message());
	if (plan->new.number != planned_number)
		notice("another key has taken keyslot %d, so this one is in keyslot %d.",
		       planned_number, plan->new.number);
	return report(job, resumed ? "resumed" : "written", plan->new.number, &plan->new.salt);
}
