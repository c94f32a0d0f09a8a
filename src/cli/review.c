// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/review.h"

#include <math.h>

#include "base/message.h"
#include "cli/estimate.h"
#include "cli/explain.h"
#include "cli/progress.h"
#include "cli/prompt.h"
#include "kdf/libcryptsetup.h"
#include "luks/backup.h"
#include "luks/edit.h"

static bool is_other(const struct write_job *job, const struct keyslot *keyslot,
		     const struct keyslot *own)
{
	return !(own && keyslot->number == own->number) &&
	       !text_equal(keyslot->salt.text, job->writer.plan.spare.salt.text);
}

static int check_strength(const struct write_job *job, const struct keyslot *replaced)
{
	const struct keyslot_cost *wanted = &job->writer.plan.new.kdf;
	const char *minimum = keyslot_missed_minimum(wanted);
	const char *weaker = replaced ? keyslot_weaker(wanted, &replaced->kdf) : NULL;
	struct line cost = wanted->cost.t_cost == job->result.cell.kdf->scale.max_t_cost
				   ? kdf_describe(job->result.cell.kdf, &wanted->cost)
				   : keyslot_describe(wanted);

	if (job->options->allow_weak)
		return 0;
	if (minimum)
		return fail(-EINVAL,
			    "%s is below the published minimum (OWASP: %s).\n"
			    "Ask for more, or use --allow-weak.",
			    cost.text, minimum);
	if (weaker)
		return fail(-EINVAL,
			    "%s is weaker than keyslot %d (%s): %s.\nAsk for more, or use "
			    "--allow-weak.",
			    cost.text, replaced->number, keyslot_describe(&replaced->kdf).text,
			    weaker);
	return 0;
}

static int check_boot_loader(const struct write_job *job, const struct keyslot *replaced)
{
	const struct header *header = write_header(job);

	if (!replaced || replaced->kdf.family != KDF_PBKDF2 || job->options->kdf ||
	    job->options->unlocker != UNSET)
		return 0;
	for (const struct keyslot *other = header->keyslots;
	     other < header->keyslots + header->keyslot_count; other++)
		if (is_other(job, other, replaced) && other->kdf.family == KDF_PBKDF2 &&
		    header_holds_passphrase(header, other))
			return 0;
	return fail(-EINVAL,
		    "keyslot %d is the last PBKDF2 keyslot, and GRUB before 2.14 opens no other "
		    "kind: if GRUB\n"
		    "unlocks this volume, the machine would not boot. Say which holds: --unlocker "
		    "grub, or\n"
		    "--kdf argon2id if GRUB does not unlock it.",
		    replaced->number);
}

int review_check(struct write_job *job, const struct keyslot *replaced)
{
	const struct plan *plan = &job->writer.plan;
	bool under_way = plan->token >= 0;
	int r = check_boot_loader(job, replaced);

	if (r == 0)
		r = check_strength(job, replaced);
	if (r == 0)
		r = libcryptsetup_check_cost(keyslot_type_name(plan->new.kdf.family),
					     plan->new.kdf.hash.text, &plan->new.kdf.cost);
	if (r == 0 && !under_way)
		r = edit_check_room(&job->device, plan);
	if (r == 0 && !under_way && job->options->backup_file)
		r = backup_check(&job->writer.snapshot, job->options->backup_file);
	return r;
}

/* The time that was seen while checking the passphrase, if a boot would see the same; else NAN. */
static double seen_ms(const struct write_job *job, const struct keyslot *keyslot)
{
	bool as_at_boot = timings_are_of_this_machine(&job->timings) &&
			  !(job->result.disturbance & ~(unsigned int)DISTURBED_BY_SPREAD);

	return as_at_boot ? writer_unlock_ms(&job->writer, &keyslot->salt) : NAN;
}

/* The time lost on the keyslots tried before `own`, if it has this priority and stays or goes last.
 */
static int time_before(struct write_job *job, const struct keyslot *own, enum priority priority,
		       bool last, double *out_ms)
{
	struct header header = *write_header(job);
	const struct keyslot *order[KEYSLOTS_MAX];
	size_t count;

	*out_ms = 0;
	for (size_t i = 0; own && i < header.keyslot_count; i++)
		if (header.keyslots[i].number == own->number)
			header.keyslots[i].priority = priority;
	count = priority == PRIORITY_IGNORE ? 0
					    : unlocker_order_tried(job->options, &header, order);
	for (size_t i = 0; i < count; i++) {
		struct estimate estimate = { .ms = seen_ms(job, order[i]) };
		int r = 0;

		if (own && order[i]->number == own->number && !last)
			break;
		if (!is_other(job, order[i], own) ||
		    (order[i]->priority < priority && !unlocker_is_grub(job->options)))
			continue;
		if (isnan(estimate.ms))
			r = estimate_keyslot(&job->timings, order[i], &estimate);
		if (r < 0)
			return fail(r, "keyslot %d is tried first, and its time is not known: %s",
				    order[i]->number, failure_message());
		*out_ms += estimate.ms;
	}
	return 0;
}

void review_wait_for_kept(struct write_job *job, const struct keyslot *kept, enum priority priority)
{
	double before_ms;

	if (time_before(job, kept, priority, false, &before_ms) == 0)
		job->result.cumulative_ms = before_ms + fmax(job->result.predicted_ms, 0);
}

/* A time that cannot be estimated is NAN. */
struct waits {
	double before_now_ms, own_now_ms, before_then_ms, own_then_ms;
};

static double estimate_or_nan(struct write_job *job, const struct keyslot_cost *cost)
{
	struct keyslot keyslot = job->current;
	struct estimate estimate;

	keyslot.kdf = *cost;
	return estimate_keyslot(&job->timings, &keyslot, &estimate) < 0 ? NAN : estimate.ms;
}

static struct waits find_waits(struct write_job *job, const struct keyslot *replaced)
{
	const struct plan_keyslot *new = &job->writer.plan.new;
	struct waits waits = { 0, NAN, 0, job->result.predicted_ms };

	if (time_before(job, replaced, new->priority, true, &waits.before_then_ms) < 0) {
		notice("%s", failure_message());
		waits.before_then_ms = NAN;
	}
	if (replaced &&
	    time_before(job, replaced, replaced->priority, false, &waits.before_now_ms) < 0)
		waits.before_now_ms = NAN;
	if (replaced)
		waits.own_now_ms = isnan(seen_ms(job, replaced))
					   ? estimate_or_nan(job, &replaced->kdf)
					   : seen_ms(job, replaced);
	/* A given cost is timed only if somebody will see the time, or the order makes it matter.
	 */
	if (isnan(waits.own_then_ms) && replaced &&
	    (waits.before_then_ms > waits.before_now_ms || prompt_is_possible(job->options)))
		waits.own_then_ms = estimate_or_nan(job, &new->kdf);
	progress_pause();
	return waits;
}

static void show_keyslot(const char *when, int number, const struct keyslot_cost *cost,
			 double before_ms, double own_ms)
{
	struct line text =
		line_printf("keyslot %d %s: %s", number, when, keyslot_describe(cost).text);

	if (!isnan(before_ms + own_ms))
		line_append(&text, "; the wait is %s", format_time(before_ms + own_ms).text);
	if (before_ms > 0)
		line_append(&text, "%s%s for keyslots tried first",
			    isnan(own_ms) ? "; " : ", with ", format_time(before_ms).text);
	notice("%s.", text.text);
}

void review_warn_if_ignored(const struct options *options, int number)
{
	if (options->priority == PRIORITY_IGNORE)
		notice("with the priority 'ignore', the keyslot opens only with --key-slot %d; a "
		       "usual unlock,\nsuch as the one at boot, passes it over.",
		       number);
}

static void show_what_remains(const struct write_job *job, const struct keyslot *replaced)
{
	const struct header *header = write_header(job);

	for (const struct keyslot *other = header->keyslots;
	     other < header->keyslots + header->keyslot_count; other++)
		if (is_other(job, other, replaced) && header_holds_passphrase(header, other) &&
		    keyslot_weaker(&other->kdf, &job->writer.plan.new.kdf))
			notice("keyslot %d (%s) is weaker and remains;\na volume is only as strong "
			       "as its weakest keyslot.",
			       other->number, keyslot_describe(&other->kdf).text);
	if (replaced)
		notice("any header backup from before the change still holds the old keyslot.");
	review_warn_if_ignored(job->options, job->writer.plan.new.number);
}

static int check_order(const struct write_job *job, const struct waits *waits)
{
	double added_ms = waits->before_then_ms - waits->before_now_ms;

	if (job->options->priority != UNSET || prompt_is_possible(job->options) || added_ms <= 0 ||
	    added_ms <= options_tolerance(job->options) * waits->own_then_ms)
		return 0;
	return fail(
		-EINVAL,
		"a rewritten keyslot is tried last, which adds %s to this passphrase's wait.\n"
		"Use --priority prefer to have it tried first, or --priority %s to accept that.",
		isnan(added_ms) ? "an unknown time" : format_time(added_ms).text,
		priority_name(job->writer.plan.new.priority));
}

int review_confirm(struct write_job *job, const struct keyslot *replaced)
{
	const struct plan_keyslot *new = &job->writer.plan.new;
	struct waits waits;
	int r = review_check(job, replaced);

	if (r < 0)
		return r;
	explain_results(job->options, &job->result, 1);
	waits = find_waits(job, replaced);
	job->result.cumulative_ms = waits.before_then_ms + fmax(job->result.predicted_ms, 0);
	if (replaced)
		show_keyslot("now", replaced->number, &replaced->kdf, waits.before_now_ms,
			     waits.own_now_ms);
	show_keyslot("new", new->number, &new->kdf, waits.before_then_ms, waits.own_then_ms);
	r = replaced ? check_order(job, &waits) : 0;
	if (r < 0)
		return r;
	show_what_remains(job, replaced);
	if (job->options->dry_run || !prompt_is_possible(job->options))
		return 0;
	return prompt_confirm(
		line_printf("Write keyslot %d of %s?", new->number, job->device.path).text);
}
