// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/guards.h"

#include "audit/judge.h"
#include "base/units.h"
#include "luks/token.h"
#include "plan/ways.h"

#define FIPS_PASSPHRASE_BYTES_MIN 8

int guard_volume(const struct header *header, const struct volume_boot *boot)
{
	const char *path = boot->location.header_path.text;

	if (*header->overwriter.text)
		return fail(-ENODEV,
			    "%s also holds %s, and only one copy of its LUKS2 header is left. A "
			    "write would destroy the %s.",
			    path, header->overwriter.text, header->overwriter.text);
	if (header_is_reencrypting(header))
		return fail(-ENODEV,
			    "%s is being reencrypted; finish that with 'cryptsetup reencrypt "
			    "--resume-only'",
			    path);
	if (header->needs_newer_library)
		return fail(-ENODEV,
			    "%s has the requirement flag %s, which this libcryptsetup does not "
			    "know. A later version can change its keyslots.",
			    path, header->requirement.text);
	if (*header->requirement.text)
		return fail(-ENODEV,
			    "%s has the requirement flag %s; only the tool that set it should "
			    "change its keyslots",
			    path, header->requirement.text);
	if (token_says_homed(header))
		return fail(-ENODEV,
			    "%s belongs to systemd-homed; change its costs through homectl", path);
	return 0;
}

static bool asks_for_own_kdf(const struct cost_spec *cost, const struct header *luks1)
{
	CLEANUP(registry_selection_free) struct kdf_selection named = { 0 };

	if (!cost->kdfs)
		return !request_is_for_argon2(cost);
	return registry_select(cost->kdfs, NULL, &named) == 0 && named.kdfs->family == KDF_PBKDF2 &&
	       (text_equal(named.kdfs->hash, luks1->luks1_hash.text) || !strchr(cost->kdfs, '-'));
}

int guard_luks1_options(const struct disk *disk)
{
	const char *path = disk->boot.location.header_path.text;
	int r;

	if (disk->found.version != 1 || disk->spec->goal.rules.is_for_all_keys)
		return 0;
	if (!asks_for_own_kdf(&disk->spec->goal.cost, &disk->found))
		r = fail(-ENODEV,
			 "%s is LUKS1, so all its keyslots use pbkdf2-%s. Give --target as the "
			 "only cost",
			 path, disk->found.luks1_hash.text);
	else if (disk->consent.has_priority && disk->consent.priority != PRIORITY_NORMAL)
		r = fail(-ENODEV,
			 "%s is LUKS1, so its keyslots have no priority. Leave out --priority",
			 path);
	else
		return 0;
	if (disk->openers.verdict == GRUB_OPENS || disk->openers.verdict == GRUB_SUSPECTED)
		return fail_and(
			r, "Do not just convert it: a core image of GRUB that was made for LUKS1 "
			   "cannot open LUKS2. 'kdfcal upgrade --dry-run' says what can be done.");
	return fail_and(r, "'kdfcal upgrade --dry-run' says how it can become LUKS2.");
}

int guard_managed(const struct header *header, const struct keyslot *keyslot)
{
	const char *type = keyslot ? token_of_systemd(header, keyslot) : NULL;

	if (!type)
		return 0;
	return fail(-ENODEV,
		    "keyslot %d belongs to a %s token, which would not work during a retune; such "
		    "keyslots are managed with systemd-cryptenroll.",
		    keyslot->number, type);
}

static int check_random_key(const struct change *change)
{
	if (!change->as_random || !change->key->why_not_random)
		return 0;
	return fail(-ECANCELED,
		    "--random-key does not take this key: %s. Make one with 'head -c 64 "
		    "/dev/urandom', or leave the option out.",
		    change->key->why_not_random);
}

/* The headers before and after a change, as one opener meets them. */
struct view {
	const struct disk *disk;
	const struct change *change;
	struct audited_device now, after;
	/* The key's keyslot: now the first that opens, and afterwards. Either may be NULL. */
	const struct audited_keyslot *own_now, *own;
	struct question *question;
};

static void view_free(struct view *view)
{
	audited_device_free(&view->now);
	audited_device_free(&view->after);
}

/* Returns the first of the key's keyslots that opens, or else the first; NULL if it has none. */
static const struct audited_keyslot *survey(const struct view *view, const struct header *header,
					    const struct opener *opener, uint32_t own,
					    struct audited_device *out)
{
	const struct audited_keyslot *first = NULL;

	/* Somebody has just supplied this key, so only their word that it is random counts. */
	out->keys = (struct key_map){ &view->disk->keys, .chosen = own,
				      .random = view->change->as_random ? own : 0 };
	out->openers = view->disk->openers;
	audit_survey(header, opener, out);
	FOR_EACH_AUDITED (audited, out)
		if (own & 1U << audited->keyslot.number &&
		    (!first || (!audit_opens(first) && audit_opens(audited))))
			first = audited;
	return first;
}

/* No policy and no option hides a finding from the guards. */
static int view_take(struct view *view, const struct opener *opener, const struct header *now,
		     const struct header *after)
{
	static const struct goal none;
	const struct change *change = view->change;
	uint32_t own_after = change->effect.number < 0 ? 0 : 1U << change->effect.number;
	int r;

	view->own_now = survey(view, now, opener, change->own.opened, &view->now);
	view->own = survey(view, after, opener, own_after, &view->after);
	r = judge_device(&none, &view->now);
	if (r < 0)
		return r;
	return judge_device(&none, &view->after);
}

/* Why GRUB could not compute the new keyslot, with the way out; or "". */
static struct line find_grubs_lack(const struct view *view)
{
	const struct opener *grub = &view->disk->openers.grub;
	const struct keyslot *own = &view->own->keyslot, *old = change_replaced(view->change);
	const char *missing = opener_missing_hash(grub, own), *hash = own->kdf.hash.text;

	if (!opener_has_kdf(grub, own))
		return line_printf(
			"%s %s open Argon2. Use --kdf pbkdf2, with --target as the only cost.",
			grub->name.text,
			grub_is_known(&grub->boot->grub_build) ? "cannot" : "is not known to");
	if (missing)
		return line_printf("%s lacks the hash %s.", grub->name.text, missing);
	if (opener_may_lose_hash(grub, own, old))
		return line_printf("GRUB's core image may lack %s. Use --kdf pbkdf2-" GRUB_CORE_HASH
				   ".",
				   hash);
	if (opener_ignores(own) && grub->is_in_files)
		return line_printf("GRUB skips the priority 'ignore'.");
	return (struct line){ "" };
}

/* Whether GRUB, should it open the volume, would lose a keyslot that it can open now. */
static bool grub_would_lose_keyslot(const struct view *view)
{
	const struct opener *grub = &view->disk->openers.grub;
	const struct keyslot *old = change_replaced(view->change);
	const struct keyslot *own = header_keyslot(&view->after.header, view->own->keyslot.number);

	if (!view->change->effect.derives || !old || !opener_supports(grub, old) ||
	    old->kdf.cost.memory_kib > grub->room.kib)
		return false;
	return *find_grubs_lack(view).text || own->kdf.cost.memory_kib > grub->room.kib ||
	       opener_stumbles_before(grub, &view->after.header, own);
}

/* Other PBKDF2 keyslots hold other keys, so they are no help to whoever types this one. */
static int check_unknown_grub(const struct view *view)
{
	bool is_suspected = view->disk->openers.verdict == GRUB_SUSPECTED;
	const char *harm;

	/* To name the KDF answers for GRUB, unless a file hints at it. */
	if (view->change->effect.leaves_pbkdf2 &&
	    (is_suspected || !view->disk->spec->goal.cost.kdfs))
		harm = "go from PBKDF2 to Argon2, which GRUB before 2.14 cannot open";
	else if (is_suspected && grub_would_lose_keyslot(view))
		harm = "get a hash, a size or a place that GRUB may fail at";
	else
		return 0;
	*view->question = question_about_grub(
		view->disk, line_printf("Keyslot %d would %s.", view->own->keyslot.number, harm));
	return fail_without(
		"--unlocker", -ECANCELED,
		"keyslot %d would %s. If GRUB opens this volume, add --unlocker grub. If not, "
		"add --unlocker host.",
		view->own->keyslot.number, harm);
}

static int check_grub(const struct view *view)
{
	const struct volume_boot *boot = &view->disk->boot;

	if (openers_are_in_doubt(&view->disk->openers))
		return check_unknown_grub(view);
	if (!view->after.by_grub || !view->change->effect.writes ||
	    (!view->disk->openers.grub.is_in_files && !grub_is_known(&boot->grub_build)) ||
	    !*find_grubs_lack(view).text)
		return 0;
	return fail_without(
		"--unlocker", -ECANCELED,
		"keyslot %d would not open at boot: %s If GRUB is not to open this keyslot, "
		"add --unlocker host.",
		view->own->keyslot.number, find_grubs_lack(view).text);
}

static int check_fips(const struct view *view)
{
	const struct volume_boot *boot = &view->disk->boot;

	if (!boot_is_fips(boot) || !view->change->effect.derives)
		return 0;
	if (view->own->keyslot.kdf.family != KDF_PBKDF2)
		return fail_without("--kdf", -ECANCELED,
				    "FIPS mode does not allow Argon2. Use --kdf pbkdf2, with "
				    "--target as the only cost.");
	if (view->change->key->length < FIPS_PASSPHRASE_BYTES_MIN)
		return fail(-ECANCELED, "in FIPS mode (%s) a passphrase needs at least %d bytes",
			    boot->kernel.fips_origin.text, FIPS_PASSPHRASE_BYTES_MIN);
	return 0;
}

static struct line describe_cost(const struct view *view)
{
	if (view->change->margin.is_final)
		return keyslot_describe(&view->own->keyslot.kdf);
	return keyslot_describe_shape(&view->own->keyslot.kdf);
}

/* `remark` follows the other keyslot's cost. */
static int check_no_weaker(const struct view *view, const struct keyslot *other, const char *remark)
{
	const char *how = other ? keyslot_weaker(&view->own->keyslot.kdf, &other->kdf) : NULL;

	if (!how)
		return 0;
	return fail_without("--allow-weak", -ECANCELED,
			    "%s is weaker than keyslot %d (%s)%s: %s. Ask for more, or %s.",
			    describe_cost(view).text, other->number,
			    keyslot_describe(&other->kdf).text, remark, how,
			    plan_offer_weaker(view->disk->plan, "use --allow-weak"));
}

/* A key is as strong as the weakest of its keyslots. */
static int check_twins(const struct view *view)
{
	const struct keyslot_cost *cost = &view->own->keyslot.kdf;
	const struct keyslot *twin = NULL;

	FOR_EACH_KEYSLOT (keyslot, &view->disk->found) {
		if (!(view->change->key->opens & 1U << keyslot->number))
			continue;
		if (!keyslot_weaker(cost, &keyslot->kdf))
			return 0;
		twin = keyslot;
	}
	return check_no_weaker(view, twin, ", which has the new key too");
}

static int check_new_key(const struct view *view)
{
	const struct change *change = view->change;
	bool is_new = change->operation != OPERATION_RETUNE && change->effect.derives;

	if (!is_new || view->disk->consent.weak)
		return 0;
	if (!change->key->length)
		return fail_without("--allow-weak", -ECANCELED,
				    "the new passphrase is empty, so anybody could open the "
				    "volume. If that is meant, use --allow-weak.");
	if (keys_exposure(&view->disk->keys, change->key))
		return fail_without(
			"--allow-weak", -ECANCELED,
			"the new key lies in %s, which is not known to be encrypted, so "
			"anybody who has the disk could open the volume. If that is "
			"meant, use --allow-weak.",
			keys_exposure(&view->disk->keys, change->key));
	return change->as_random ? 0 : check_twins(view);
}

/* Finishing a write at the old cost is no worse. Nor is a new key, unless the old was random. */
static bool only_keeps_cost(const struct change *change, const struct keyslot_cost *cost)
{
	const struct key *old = change->ended, *new = change->key;
	bool was_random = change->old.is_marked_random ||
			  (old && !old->why_not_random && new->why_not_random) ||
			  (old && old->is_binary && !new->is_binary);

	if (was_random || !change_replaced(change) || !keyslot_same_cost(&change->old.kdf, cost))
		return false;
	return change->operation == OPERATION_CHANGE_KEY || change->own.resumed;
}

static int check_strength(const struct view *view)
{
	const struct change *change = view->change;
	const struct keyslot_cost *cost = &view->own->keyslot.kdf;

	if (view->disk->consent.weak || change->as_random || only_keeps_cost(change, cost))
		return 0;
	/* Writing a weak keyslot takes consent even if it replaces one that was weak too. */
	if (keyslot_missed_minimum(cost) && (change->effect.derives || change->effect.removed))
		return fail_without(
			"--allow-weak", -ECANCELED,
			"%s is below the published minimum (OWASP: %s). Ask for more, or %s.",
			describe_cost(view).text, keyslot_missed_minimum(cost),
			plan_offer_weaker(view->disk->plan, "use --allow-weak"));
	return check_no_weaker(view, change_replaced(change), "");
}

/* Whether the priority 'prefer' would put the key's keyslot ahead of one of these. */
static bool prefer_overtakes(const struct audited_device *stage, uint32_t keyslots)
{
	FOR_EACH_AUDITED (audited, stage)
		if (keyslots & 1U << audited->keyslot.number &&
		    audited->keyslot.priority != PRIORITY_PREFER)
			return audit_honours_prefer(stage);
	return false;
}

static struct question ask_to_prefer(const struct disk *disk, int number, const char *others)
{
	return (struct question){ QUESTION_FIRST,
				  line_printf("Keyslot %d of %s would be tried after %s.", number,
					      disk_path(disk), others),
				  { "Have it tried first, with the priority 'prefer'?" } };
}

static int refuse_blocked(const struct view *view)
{
	const struct consent *consent = &view->disk->consent;
	const struct keyslot *blocker = header_keyslot(&view->after.header, view->own->blocker);
	const struct memory_room *room = &view->after.opener.room;
	int number = view->own->keyslot.number, r;

	if (!blocker->bound)
		return fail(-ECANCELED,
			    "keyslot %d would not open at boot: it would come after the unbound "
			    "keyslot %d, at which GRUB before 2.12 gives up. Remove that one "
			    "first, unless the boot or another program needs it.",
			    number, blocker->number);
	r = fail(-ECANCELED,
		 "keyslot %d would not open at boot: it would be tried after keyslot %d, which "
		 "needs %s and ends the search, because %s leaves %s",
		 number, blocker->number, format_size(blocker->kdf.cost.memory_kib).text,
		 room->limit.text, format_size(room->kib).text);
	if (!prefer_overtakes(&view->after, 1U << blocker->number))
		return fail_and(r,
				"Give keyslot %d less memory or a lower priority, and then use "
				"--priority prefer.",
				blocker->number);
	if (!consent->has_priority && !consent->longer_wait &&
	    !view->disk->spec->goal.rules.keeps_waits)
		*view->question = ask_to_prefer(view->disk, number,
						line_printf("keyslot %d, which does not fit in "
							    "memory, and so would not open at boot",
							    blocker->number)
							.text);
	failure_name_option("--priority");
	return fail_and(r, "Use --priority prefer to have it tried first.");
}

/* Whatever the audit calls an error, a write must not add. */
static int check_finding(const struct view *view, const struct finding *finding)
{
	bool is_own = view->own && finding->keyslot == view->own->keyslot.number;
	uint32_t before = audit_findings_about(&view->now, finding->keyslot);

	if (is_own)
		before = view->own_now
				 ? audit_findings_about(&view->now, view->own_now->keyslot.number)
				 : 0;
	if (!finding_is_error(finding->kind) || before & 1U << finding->kind)
		return 0;
	/* check_strength() has judged that. */
	if (is_own && finding->kind == FINDING_BELOW_MINIMUM)
		return 0;
	if (is_own && finding->kind == FINDING_BLOCKED)
		return refuse_blocked(view);
	return fail(finding->kind == FINDING_TOO_LARGE ? -ENOMEM : -ECANCELED,
		    "the write would leave the volume with this fault (%s): %s",
		    finding_id(finding->kind), finding->message.text);
}

/* Every key that opens the volume at boot now must do so afterwards. */
static int check_still_opens(const struct view *view, const struct audited_keyslot *now)
{
	const struct change *change = view->change;
	int number = now->keyslot.number;
	bool is_own = change->own.opened & 1U << number;
	const struct audited_keyslot *numbered = audit_keyslot(&view->now, change->own.number);
	const struct audited_keyslot *after =
		is_own ? view->own : audit_keyslot(&view->after, number);

	/* The notes name a keyslot that goes although the key does not open it. */
	if (!audit_opens(now) || (!is_own && change->effect.removed & 1U << number) ||
	    (after && audit_opens(after)))
		return 0;
	if (!is_own || !after || after->tried || view->after.opener.only_keyslot >= 0)
		return fail(-ECANCELED,
			    "the key in keyslot %d would no longer open the volume at boot",
			    number);
	/* To name a keyslot that is ignored or gone repeats the command that was interrupted. */
	if (change->priority_source == PRIORITY_OF_USER ||
	    (view->disk->consent.keyslot == change->own.number && !(numbered && numbered->tried)))
		return 0;
	return fail_without(
		"--priority", -ECANCELED,
		"the interrupted write says that keyslot %d had the priority 'ignore', with which "
		"it does not open at boot. If that is right, add --priority ignore to the command "
		"that finishes it, such as 'kdfcal retune'. If not, add --priority normal.",
		after->keyslot.number);
}

static int check_own(const struct view *view)
{
	int r = check_random_key(view->change);

	if (r == 0)
		r = check_new_key(view);
	if (r == 0)
		r = check_grub(view);
	if (r == 0)
		r = check_fips(view);
	if (r == 0)
		r = check_strength(view);
	return r;
}

static int check_others(const struct view *view)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < view->after.finding_count; i++)
		r = check_finding(view, &view->after.findings[i]);
	for (size_t i = 0; r == 0 && i < view->now.keyslot_count; i++)
		r = check_still_opens(view, &view->now.keyslots[i]);
	return r;
}

static int check_openers(const struct disk *disk, const struct change *change,
			 const struct header *now, const struct header *after,
			 struct question *out_question)
{
	const struct opener *openers[] = { change->opener, &disk->openers.host };
	/* After GRUB, Linux opens the volume again, by its own rules. */
	size_t count = 1 + (change->opener->kind == OPENER_GRUB && disk->openers.by_linux);
	int r = guard_managed(now, header_keyslot(now, change->own.spare));

	if (r == 0 && change_replaced(change))
		r = guard_managed(now, header_keyslot(now, change->own.keyslot));
	for (size_t i = 0; r == 0 && i < count; i++) {
		CLEANUP(view_free)
		struct view view = { disk, change, .question = out_question };

		r = view_take(&view, openers[i], now, after);
		if (r == 0 && view.own)
			r = check_own(&view);
		if (r == 0)
			r = check_others(&view);
	}
	return r;
}

/* The cause of a refusal is best named by the keyslot that is written, if there is one. */
int guard_change(const struct disk *disk, const struct change *change, const struct header *now,
		 const struct header *after, struct question *out_question)
{
	int r = 0;

	if (change->key)
		r = check_openers(disk, change, now, after, out_question);
	if (r == 0)
		r = ways_check(disk, change, now, after, out_question);
	if (r == 0 && !change->key)
		r = check_openers(disk, change, now, after, out_question);
	return r;
}

int guard_wait(const struct disk *disk, const struct change *change, struct question *out_question)
{
	const struct consent *consent = &disk->consent;
	const struct audited_device *after = audit_stage(&disk->after, change->opener->kind);
	const struct audited_keyslot *own = audit_keyslot(after, change->effect.number);
	uint32_t overtakers = change_overtakers(disk, change, &after->header);
	bool can_overtake = prefer_overtakes(after, overtakers);
	double added_ms = 0;
	int r;

	FOR_EACH_AUDITED (audited, after)
		if (overtakers & 1U << audited->keyslot.number)
			added_ms += audit_attempt_ms(audited);
	if (!overtakers || consent->has_priority || consent->longer_wait ||
	    added_ms <= disk->spec->goal.cost.tolerance * own->own.ms)
		return 0;
	/* Without a question to ask, the table shows the wait. */
	if (consent->attended ? !can_overtake : disk->spec->goal.rules.keeps_priority)
		return 0;
	*out_question =
		ask_to_prefer(disk, own->keyslot.number, "the others, which makes its wait longer");
	r = fail_without(
		"--priority", -ECANCELED,
		"a rewritten keyslot is tried last, which adds %s to this passphrase's wait",
		isnan(added_ms) ? "an unknown time" : format_time(added_ms).text);
	if (can_overtake)
		r = fail_and(r, "Use --priority prefer to have it tried first.");
	return fail_and(r, "--priority %s accepts the wait%s.",
			priority_name(own->keyslot.priority),
			after->by_grub ? ", and shows how to restore the order" : "");
}
