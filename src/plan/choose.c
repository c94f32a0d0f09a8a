// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/choose.h"

#include "audit/judge.h"
#include "base/units.h"
#include "kdf/libcryptsetup.h"
#include "plan/search.h"

/* Two estimates are compared, so an unattended keyslot keeps this far below its present time. */
#define UNATTENDED_SHARE 0.9
/* No Argon2 that meets the published minimums is quicker. */
#define UNATTENDED_LEAST_MS 20
/* A keyslot that takes this many times as long as the answer is pointed out. */
#define SLOW_FACTOR 2
/* No machine, not even GRUB on a small board, takes this many times the typical time. */
#define SLOWEST_FACTOR 200

/* What the functions that decide return, unless they refuse. */
enum {
	KEEP,
	CHANGE, /* to the cost of the change's result */
};

struct choice {
	const struct goal *goal;
	const struct disk *disk;
	struct change *change;
	struct result *result;     /* the change's */
	const struct keyslot *old; /* or NULL for an added key */
	bool may_lower;
	struct search search;
};

static int keep_because(struct choice *choice, const char *sentences)
{
	choice->change->remark = line_printf("%s", sentences);
	return KEEP;
}

static int keep_without_consent(struct choice *choice, const char *sentences)
{
	choice->change->remark_option = "--allow-weak";
	return keep_because(choice, sentences);
}

static const char *pbkdf2_hash(const struct choice *choice)
{
	const struct header *header = disk_start(choice->disk);
	const struct keyslot *old = choice->old;

	if (header->version == 1)
		return header->luks1_hash.text;
	/* A hash that GRUB computes at boot now is one that its core image holds. */
	if (!old || choice->change->as_random ||
	    !(opener_supports(choice->change->opener, old) ||
	      text_equal(old->kdf.hash.text, old->digest_hash.text)))
		return GRUB_CORE_HASH;
	if (strcasecmp(old->kdf.hash.text, "sha512") == 0)
		return "sha512";
	/* FIPS mode takes no SHA-1 for a new keyslot. */
	if (strcasecmp(old->kdf.hash.text, "sha1") == 0 && !boot_is_fips(&choice->disk->boot))
		return "sha1";
	return GRUB_CORE_HASH;
}

static int use_pbkdf2(struct choice *choice)
{
	struct cost_spec *spec = &choice->search.spec;

	spec->pbkdf2_hash = pbkdf2_hash(choice);
	if (request_is_for_argon2(spec) && choice->goal->rules.is_for_all_keys)
		spec->t_cost = (struct list){ 0 };
	spec->memory_kib = spec->m_cost = spec->threads = (struct list){ 0 };
	spec->min_memory_kib = 0;
	return 0;
}

static void keep_unnamed_parts(const struct goal *goal, struct search *search)
{
	const struct keyslot_cost *old = &search->old->kdf;
	struct cost_spec *spec = &search->spec;
	bool names_memory = request_names_memory(spec) || spec->auto_memory;
	bool gets_pbkdf2 =
		old->family == KDF_PBKDF2 && !names_memory && list_first(&spec->threads, 1) == 1;

	if (spec->kdfs)
		gets_pbkdf2 = goal_names_pbkdf2(goal);
	/* No part of PBKDF2's cost means anything to Argon2. */
	if (gets_pbkdf2 != (old->family == KDF_PBKDF2))
		return;
	if (!spec->kdfs)
		spec->kdfs = keyslot_type_name(old->family);
	search->memory_kib = old->cost.memory_kib;
	search->threads = old->cost.threads;
	if (old->family == KDF_PBKDF2)
		spec->pbkdf2_hash = old->hash.text;
	else if (!names_memory)
		spec->memory_kib = (struct list){ &search->memory_kib, 1 };
	if (!names_memory && !spec->target_ms.count && !spec->t_cost.count)
		search_set_t_cost(search, old->cost.t_cost);
	if (!spec->threads.count)
		spec->threads = (struct list){ &search->threads, 1 };
}

/* The first rule that applies gives the KDF. Where none does, it is Argon2id. */
static int choose_kdf(struct choice *choice)
{
	struct cost_spec *spec = &choice->search.spec;
	bool is_for_argon2 = request_is_for_argon2(spec) && !choice->goal->rules.is_for_all_keys;
	bool has_pbkdf2 = choice->old && choice->old->kdf.family == KDF_PBKDF2;
	struct opener_claim claim = choice->disk->openers.claim;
	bool names_grub =
		claim.source && claim.kind == OPENER_GRUB && !choice->goal->rules.is_for_all_keys;

	/* Nobody can guess a random key, so it gets the least cost. */
	if (choice->change->as_random) {
		*spec = (struct cost_spec){ .tolerance = spec->tolerance, .use = spec->use };
		search_set_t_cost(&choice->search, PBKDF2_ITERATIONS_MIN);
		return use_pbkdf2(choice);
	}
	if (choice->goal->rules.keeps_cost)
		keep_unnamed_parts(choice->goal, &choice->search);
	if (disk_start(choice->disk)->version == 1)
		return use_pbkdf2(choice);
	if (spec->kdfs)
		return 0;
	spec->kdfs = "argon2id";
	/* The user has answered that GRUB opens this very keyslot, which is Argon2 already. */
	if (names_grub && claim.source == CLAIM_BY_ANSWER && !has_pbkdf2)
		return 0;
	/* --unlocker grub asks for what every GRUB opens. A site that accepts PBKDF2 keeps it. */
	if (!opener_needs_pbkdf2(choice->change->opener) && !(names_grub && !spec->auto_memory) &&
	    !(has_pbkdf2 && goal_takes_pbkdf2(choice->goal)))
		return 0;
	if (!is_for_argon2)
		return use_pbkdf2(choice);
	/* A cost that is Argon2's stays so. If the system rules that out, a guard says why. */
	if (!names_grub)
		return 0;
	return fail_without(
		"--kdf", -EINVAL,
		"for GRUB the keyslot gets PBKDF2, which has no memory cost, but the cost that was "
		"given is Argon2's. Use --unlocker grub, with --target as the only cost. For "
		"Argon2 in GRUB 2.14 or later, add --unlocker grub --kdf argon2id instead.");
}

/* `out` must stay where it is. */
static int begin(const struct disk *disk, struct change *change, struct choice *out)
{
	const struct goal *goal = &disk->spec->goal;
	const struct keyslot *old = change_replaced(change);

	change->as_random = goal->random_key &&
			    (!goal->rules.is_for_all_keys || key_passes_for_random(change->key));
	opener_aim(change->opener, &disk->plan->timings);
	*out = (struct choice){ goal,
				disk,
				change,
				&change->result,
				old,
				disk->consent.weak,
				.search = { &disk->plan->timings, old,
					    header_first_bound(&disk->found),
					    .spec = goal->cost } };
	if (old)
		out->search.key_length = old->kdf.cost.output_length;
	else
		out->search.key_length = snapshot_default_key_length(&disk->volume.snapshot);
	out->search.spec.memory_follows_time =
		change->opener->kind == OPENER_GRUB && !disk->openers.claim.source;
	if (goal->rules.is_minimum)
		out->search.spec.portable_kib = goal_portable_kib(goal, &disk->boot, &old->kdf);
	if (disk->share_ms)
		search_set_target(&out->search, disk->share_ms);
	return choose_kdf(out);
}

static bool is_near_enough(struct choice *choice, bool is_final)
{
	struct timing_source source = timings_source(choice->search.timings);
	struct margin *margin = &choice->change->margin;
	struct line limit;
	uint64_t room_kib = source.room_kib(source.context, choice->result->cell.kdf, &limit);

	*margin = goal_margin(choice->goal, choice->result, room_kib, is_final, choice->may_lower);
	if (!choice->old || !margin_admits(margin, &choice->old->kdf))
		return false;
	/* No allowance for drift keeps a keyslot below the published minimum. */
	return !choice->goal->rules.is_minimum || !keyslot_missed_minimum(&choice->old->kdf) ||
	       keyslot_missed_minimum(&margin->answer);
}

/* Whether kdfcal picks the size, and so can pick that of the old keyslot's Argon2. */
static bool keeps_own_size(const struct choice *choice)
{
	const struct goal *goal = choice->goal;

	if (choice->may_lower || !choice->old || choice->old->kdf.family == KDF_PBKDF2 ||
	    choice->result->cell.kdf->family < choice->old->kdf.family)
		return false;
	if (goal->rules.is_minimum)
		return !request_names_memory(&goal->cost);
	return goal->cost.auto_memory && !goal->policy.path;
}

/* Whether kdfcal picks the time, and more of it would make up for the old keyslot's strength. */
static bool may_take_longer(const struct choice *choice)
{
	const struct result *result = choice->result;

	return !choice->may_lower && choice->old && result->cell.default_target &&
	       result->cell.kdf->family >= choice->old->kdf.family &&
	       result->cost.memory_kib >= choice->old->kdf.cost.memory_kib;
}

/* The cost that the options ask for, unless the keyslot has nearly that. No default weakens it. */
static int decide_by_options(struct choice *choice)
{
	int r = search_solve(&choice->search, choice->result);
	bool keeps_size;

	if (r == 0 && !choice->goal->rules.is_minimum)
		r = result_check(choice->result);
	if (r < 0)
		return r;
	if (is_near_enough(choice, true))
		return KEEP;
	keeps_size = keeps_own_size(choice);
	if (!(keeps_size || may_take_longer(choice)) ||
	    !search_how_weaker(&choice->search, choice->result))
		return CHANGE;
	if (keeps_size)
		choice->result->cost.memory_kib = 0;
	r = search_no_weaker(&choice->search, choice->result);
	if (r == -ENOMEM && choice->result->fitting_memory_kib)
		return fail_without(
			"--allow-weak", r,
			"%s. The keyslot has that much now, and gets less only with --allow-weak.",
			choice->result->reason.text);
	if (r < 0)
		return r;
	if (is_near_enough(choice, true))
		return KEEP;
	choice->change->remark = line_printf(
		"It %s, so as not to become weaker; %s.",
		keeps_size ? "keeps its memory and its work" : "takes longer than the default",
		plan_offer_weaker(choice->disk->plan, "--allow-weak ends that"));
	return CHANGE;
}

static double present_ms(const struct choice *choice)
{
	const struct audited_device *stage =
		audit_stage(&choice->disk->now, choice->change->opener->kind);

	return audit_keyslot(stage, choice->old->number)->own.ms;
}

static void remark_on_distance(struct choice *choice)
{
	const struct cell *cell = &choice->result->cell;
	double ms = present_ms(choice);

	if (ms > SLOW_FACTOR * choice->result->predicted_ms && !choice->may_lower)
		choice->change->remark = line_printf(
			"It takes far longer than was asked for; %s.",
			plan_offer_weaker(choice->disk->plan, "--allow-weak lowers it"));
	else if (ms < (1 - cell->tolerance) * cell->target_ms && !cell->default_target)
		choice->change->remark =
			line_printf("It is below the target by no more than a machine can drift. "
				    "--tolerance 1 allows less of that, and 'kdfcal retune' none.");
}

/* The same for a minimum, which leaves a keyslot that is above it and weakens none unasked. */
static int decide_by_minimum(struct choice *choice)
{
	int r = decide_by_options(choice);
	enum kdf_family family;
	const char *how;

	if (r < 0)
		return r;
	family = choice->result->cell.kdf->family;
	how = search_how_weaker(&choice->search, choice->result);
	if (r == KEEP) {
		remark_on_distance(choice);
		return KEEP;
	}
	if (family < choice->old->kdf.family && !(choice->may_lower && choice->goal->cost.kdfs))
		return keep_without_consent(choice,
					    "A lesser KDF takes both --kdf and --allow-weak.");
	if (how && !choice->may_lower)
		return keep_without_consent(
			choice,
			line_printf("The cost that was asked for has %s; --allow-weak takes that.",
				    how)
				.text);
	r = result_check(choice->result);
	return r < 0 ? r : CHANGE;
}

/* The boot's own key gets the minimum if that is no slower, and otherwise the most that is not. */
static int decide_unattended(struct choice *choice)
{
	const struct audited_keyslot *in_linux =
		audit_in_linux(&choice->disk->now, choice->old->number);
	const struct keyslot_cost *old = &choice->old->kdf;
	double now_ms = in_linux ? in_linux->own.ms : NAN, most_ms = UNATTENDED_SHARE * now_ms;
	struct search *search = &choice->search;
	struct result *result = choice->result;
	struct keyslot_cost cost;

	if ((old->family == KDF_ARGON2ID && !keyslot_missed_minimum(old)) ||
	    !(most_ms >= UNATTENDED_LEAST_MS) || search->spec.pbkdf2_hash ||
	    goal_names_pbkdf2(choice->goal))
		return KEEP;
	if (search_solve(search, result) < 0 || result->predicted_ms > most_ms) {
		search_set_target(search, most_ms);
		search->spec.rounding = ROUND_DOWN;
		search->spec.allow_slower = false;
		search->spec.min_memory_kib = search->spec.memory_kib.count ? KIB_PER_MIB : 0;
		search->spec.auto_memory = !request_names_memory(&search->spec);
		if (search_solve(search, result) < 0 || result->predicted_ms > now_ms)
			return KEEP;
	}
	cost = result_keyslot_cost(result);
	if (keyslot_missed_minimum(&cost) || search_how_weaker(search, result) ||
	    result_check(result) < 0)
		return KEEP;
	return CHANGE;
}

static struct time_range allowed_time(const struct choice *choice)
{
	return choice->disk->now.allowed[choice->old->number];
}

static bool is_too_slow(const struct choice *choice, const struct result *result)
{
	return result->predicted_ms >
	       allowed_time(choice).most_ms * (1 + choice->goal->cost.tolerance);
}

/* The keyslot keeps its strength wherever the policy's limits allow that. */
static int keep_strength(struct choice *choice, uint32_t findings)
{
	const struct policy *policy = &choice->goal->policy;
	uint64_t old_kib = choice->old->kdf.cost.memory_kib;
	uint64_t least_kib = MAX(old_kib, policy->min_memory_kib);
	struct result raised = *choice->result;
	int r;

	if (!search_how_weaker(&choice->search, &raised) ||
	    raised.cell.kdf->family < choice->old->kdf.family)
		return 0;
	if (findings & (1U << FINDING_POLICY_WAIT | 1U << FINDING_TOO_LARGE) ||
	    (findings & 1U << FINDING_POLICY_MEMORY && policy->max_memory_kib &&
	     old_kib > policy->max_memory_kib))
		return 0;
	r = search_no_weaker(&choice->search, &raised);
	/* A pass takes less time for each KiB at a smaller size. */
	if (r == 0 && is_too_slow(choice, &raised) && least_kib < raised.cost.memory_kib) {
		raised.cost = (struct kdf_cost){ .memory_kib = least_kib };
		r = search_no_weaker(&choice->search, &raised);
	}
	if (r == 0 && !is_too_slow(choice, &raised))
		*choice->result = raised;
	return r;
}

/* --kdf and --threads win over the policy, and so count like a finding. */
static bool differs_from_options(struct choice *choice)
{
	const struct cost_spec *asked = &choice->goal->cost;
	const struct keyslot_cost *old = &choice->old->kdf;
	struct result shape = { 0 };

	if (asked->kdfs || asked->threads.count)
		search_fit(&choice->search, &shape);
	if (!shape.cell.kdf)
		return false;
	if (shape.cell.kdf->family != old->family)
		return asked->kdfs;
	return choice->search.spec.threads.count && shape.cost.threads != old->cost.threads;
}

/* Refuses a cost that the policy's times or the keyslot's present strength rule out. */
static int check_policys_cost(struct choice *choice)
{
	const struct keyslot_cost cost = result_keyslot_cost(choice->result);
	struct time_range allowed = allowed_time(choice);
	double ms = choice->result->predicted_ms;
	struct line why = line_printf("this keyslot's share of max-wait is %s",
				      format_time(allowed.most_ms).text);

	if (ms < allowed.least_ms)
		why = line_printf("it has to take at least %s", format_time(allowed.least_ms).text);
	if (ms < allowed.least_ms || is_too_slow(choice, choice->result))
		return fail(
			-ERANGE,
			"the policy cannot be met here. The nearest cost (%s) takes %s, but %s.",
			keyslot_describe(&cost).text, format_time(ms).text, why.text);
	if (choice->may_lower || !search_how_weaker(&choice->search, choice->result))
		return CHANGE;
	why = line_printf("To keep within the limits it would become %s, which is weaker. Raise "
			  "the limits, or %s.",
			  keyslot_describe(&cost).text,
			  plan_offer_weaker(choice->disk->plan, "add --allow-weak"));
	if (choice->goal->rules.skips_failures || choice->change->own.resumed)
		return keep_without_consent(choice, why.text);
	return fail_without("--allow-weak", -ECANCELED, "keyslot %d is not changed. %s",
			    choice->old->number, why.text);
}

/* Only what the audit finds is mended. */
static int decide_by_policy(struct choice *choice)
{
	const struct policy *policy = &choice->goal->policy;
	uint32_t findings =
		audit_findings_about(&choice->disk->now, choice->old->number) & COST_FINDINGS;
	bool is_asked = differs_from_options(choice);
	struct keyslot_cost cost;
	int r;

	if (!findings && !is_asked && policy_has_times(policy) && isnan(present_ms(choice)) &&
	    opener_supports(choice->change->opener, choice->old)) {
		if (!choice->goal->rules.skips_failures && choice->disk->now.untimed.code)
			return fail_without(choice->disk->now.untimed.option, -ECANCELED, "%s",
					    choice->disk->now.untimed.message);
		return keep_because(
			choice, "Its time is not known, so the policy's times were not checked.");
	}
	if (!findings && !is_asked)
		return KEEP;
	r = search_within(&choice->search, policy, allowed_time(choice), choice->result);
	if (r == 0)
		r = keep_strength(choice, findings);
	if (r < 0)
		return r;
	cost = result_keyslot_cost(choice->result);
	if (cost.family < choice->old->kdf.family && !is_asked)
		return keep_because(
			choice,
			"This boot needs PBKDF2, and a policy never puts that in place of Argon2.");
	if (findings & judge_cost(policy, &cost) && cost.family == KDF_PBKDF2)
		keep_because(choice, "The policy asks for Argon2, but LUKS1 has only PBKDF2.");
	else if (findings & judge_cost(policy, &cost))
		keep_because(choice, "The policy leaves no cost that meets the published minimum.");
	if (!(findings & ~judge_cost(policy, &cost)) && !is_asked)
		return KEEP;
	return check_policys_cost(choice);
}

/* A cost that is given in full needs no measuring, unless it is to be weighed against others. */
static bool is_given(const struct choice *choice)
{
	const struct cost_spec *spec = &choice->search.spec;

	return spec->t_cost.count && !spec->verify &&
	       (!choice->goal->rules.is_minimum || choice->change->as_random);
}

static int decide_unmeasured(struct choice *choice)
{
	int r = search_fit(&choice->search, choice->result);

	if (r < 0)
		return r;
	if (is_near_enough(choice, is_given(choice)))
		return KEEP;
	return CHANGE;
}

/* It is measured after all if a slow machine might take longer for it than any write may. */
static int decide_given(struct choice *choice)
{
	const struct kdf_cost *cost = &choice->result->cost;
	double slowdown = fmax(choice->search.timings->spec.slowdown, 1);
	int r = decide_unmeasured(choice);

	if (r == CHANGE && SLOWEST_FACTOR * slowdown * kdf_rough_ms(cost) > TIME_LIMIT_MS)
		return decide_by_options(choice);
	return r;
}

static bool is_too_large(const struct choice *choice)
{
	const struct audited_keyslot *in_linux =
		audit_in_linux(&choice->disk->now, choice->old->number);

	return in_linux && !in_linux->fits;
}

/* Such a keyslot does not open at boot, so it has no wait to keep either. */
static int decide_too_large(struct choice *choice)
{
	if (choice->may_lower)
		return decide_by_minimum(choice);
	return keep_without_consent(
		choice, "It needs more memory than the unlock has. --allow-weak gives it less.");
}

static int decide(struct choice *choice)
{
	if (is_given(choice))
		return decide_given(choice);
	if (goal_is_policys(choice->goal))
		return decide_by_policy(choice);
	if (!choice->goal->rules.is_minimum)
		return decide_by_options(choice);
	if (is_too_large(choice))
		return decide_too_large(choice);
	if (choice->goal->rules.keeps_waits && change_is_unattended(choice->change))
		return decide_unattended(choice);
	return decide_by_minimum(choice);
}

/* The spare has the quicker of the two costs, if the old one can still be written and opened. */
static bool spare_takes_old_cost(const struct choice *choice)
{
	const struct keyslot_cost *old = &choice->old->kdf, *new = &choice->change->cost;
	double old_ms = choice->disk->keys.ms[choice->old->number] ?: NAN;

	if (old->cost.memory_kib > choice->change->opener->room.kib ||
	    libcryptsetup_check_cost(keyslot_type_name(old->family), old->hash.text, &old->cost) <
		    0)
		return false;
	if (!isnan(old_ms) && !isnan(choice->result->predicted_ms))
		return old_ms < choice->result->predicted_ms;
	if ((old->family == KDF_PBKDF2) != (new->family == KDF_PBKDF2))
		return old->family == KDF_PBKDF2;
	return keyslot_work(&old->cost) < keyslot_work(&new->cost);
}

static void take(struct choice *choice, struct keyslot_cost cost)
{
	struct change *change = choice->change;

	cost.cost.output_length = choice->search.key_length;
	/* With Argon2, the hash is only that of the stripes. */
	if (cost.family != KDF_PBKDF2)
		cost.hash = label_printf(GRUB_CORE_HASH);
	if (cost.family != KDF_PBKDF2 && choice->old &&
	    opener_has_hash(change->opener, choice->old->kdf.hash.text))
		cost.hash = choice->old->kdf.hash;
	change->cost = cost;
	/* A new passphrase never gets a cost that was not judged for it. */
	change->spare_has_old_cost =
		change->operation == OPERATION_RETUNE && spare_takes_old_cost(choice);
}

int choose_best_case(const struct disk *disk, struct change *change)
{
	struct choice choice;
	struct keyslot_cost cost;
	int r = begin(disk, change, &choice);

	if (r == 0)
		r = decide_unmeasured(&choice);
	if (r != CHANGE)
		return r;
	cost = change->margin.answer;
	if (keeps_own_size(&choice))
		cost.cost.memory_kib = MAX(cost.cost.memory_kib, change->old.kdf.cost.memory_kib);
	take(&choice, cost);
	return 0;
}

/* The result of a keyslot that stays, and that no calibration was needed for. */
static int describe_as_found(struct choice *choice)
{
	const struct keyslot_cost *cost = &choice->old->kdf;
	struct cell cell = { .cost = cost->cost,
			     .asked_memory_kib = cost->cost.memory_kib,
			     .target_ms = NAN,
			     .tolerance = choice->goal->cost.tolerance };
	int r = timings_unlock_kdf(choice->search.timings, cost->family, cost->hash.text,
				   &cell.kdf);

	if (r < 0)
		return r;
	*choice->result = result_for_cell(&cell);
	choice->result->predicted_ms = present_ms(choice);
	return 0;
}

/* A minimum leaves a keyslot that is unlike the result, and then that keyslot is the measure. */
static void find_stronger(struct choice *choice, bool is_kept)
{
	struct result answer = *choice->result;

	if (!answer.cell.kdf || choice->change->as_random || change_is_unattended(choice->change))
		return;
	if (is_kept && choice->goal->rules.is_minimum) {
		if (choice->old->kdf.family != answer.cell.kdf->family)
			return;
		answer.cost = choice->old->kdf.cost;
		answer.predicted_ms = present_ms(choice);
	}
	answer.stronger = timings_find_stronger(choice->search.timings, &answer);
	/* A keyslot may stay although that very size was asked for. */
	if (answer.stronger.cost.memory_kib > answer.cell.asked_memory_kib)
		choice->result->stronger = answer.stronger;
}

int choose_cost(const struct disk *disk, struct change *change)
{
	const struct goal *goal = &disk->spec->goal;
	struct choice choice;
	int r = begin(disk, change, &choice);

	if (r == 0)
		r = decide(&choice);
	change->margin.is_final = true;
	/* An interrupted write has to be finished, even where the policy cannot be met. */
	if (r == -ERANGE && goal_is_policys(goal) && change->own.resumed &&
	    !goal->rules.skips_failures)
		r = keep_because(
			&choice,
			line_printf("The write is finished, but %s", failure_message()).text);
	change->is_by_policy = r == CHANGE && goal_is_policys(goal) && !change->as_random;
	if (r == CHANGE)
		take(&choice, result_keyslot_cost(&change->result));
	if (r < 0)
		return r;
	if (r == KEEP && !goal->rules.is_minimum) {
		if (goal_is_policys(goal))
			return describe_as_found(&choice);
		search_keep(disk->plan, change);
	}
	find_stronger(&choice, r == KEEP);
	return 0;
}
