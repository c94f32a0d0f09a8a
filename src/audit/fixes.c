// SPDX-License-Identifier: GPL-2.0-or-later
/* The commands that mend findings. They pass the goal on, so the planner chooses the cost, and they
 * leave every guard in place. */
#include "audit/judge.h"
#include "base/units.h"
#include "luks/token.h"

static const struct opener *opener_of(const struct judge *judge,
				      const struct audited_keyslot *audited)
{
	const struct openers *openers = &judge->device->openers;

	return audited->past_grub ? &openers->host : openers_first(openers);
}

static bool gets_argon2(const struct judge *judge, const struct audited_keyslot *audited,
			enum remedy_kind kind)
{
	/* An interrupted write is finished before any conversion. */
	if (judge->stays_luks1 || (kind == REMEDY_FINISH && judge->device->header.version == 1))
		return false;
	return !opener_needs_pbkdf2(opener_of(judge, audited)) ||
	       (audited->keyslot.kdf.family != KDF_PBKDF2 && !boot_is_fips(judge->device->boot));
}

static bool exceeds_ram(const struct judge *judge, const struct audited_keyslot *audited)
{
	return audited->keyslot.kdf.cost.memory_kib > judge->device->openers.host.room.kib;
}

static uint64_t portable_kib(const struct judge *judge, const struct audited_keyslot *audited)
{
	return goal_portable_kib_within(judge->goal, judge->device->boot, &audited->keyslot.kdf,
					judge->device->openers.host.room.kib);
}

/* The memory that a retune has to be told, or 0 for --mem auto. */
static uint64_t memory_to_name(const struct judge *judge, const struct audited_keyslot *audited)
{
	const struct cost_spec *asked = &judge->goal->cost;
	double ratio = audited->own.ms / (double)list_first(&asked->target_ms, 1);
	bool is_near = asked->target_ms.count && margin_may_take_for_drift(ratio);

	if (is_near && audited->fits && audited->keyslot.kdf.family == KDF_ARGON2ID &&
	    !keyslot_missed_minimum(&audited->keyslot.kdf))
		return list_first(&asked->memory_kib, audited->keyslot.kdf.cost.memory_kib);
	return list_first(&asked->memory_kib, portable_kib(judge, audited));
}

static struct line memory_options(const struct judge *judge, const struct audited_keyslot *audited,
				  enum remedy_kind kind)
{
	uint64_t memory_kib = memory_to_name(judge, audited);
	struct line text = { "" };

	if (!gets_argon2(judge, audited, kind))
		return text;
	if (opener_needs_pbkdf2(opener_of(judge, audited)))
		line_append(&text, " --kdf argon2id");
	line_append(&text, " --mem %s", memory_kib ? format_size_option(memory_kib).text : "auto");
	/* Like --mem auto, this size gives way to the machine and to the time. */
	if (portable_kib(judge, audited) > AUTO_MEMORY_FLOOR_KIB &&
	    (audited->keyslot.kdf.family == KDF_PBKDF2 || kind == REMEDY_LOWER))
		line_append(&text, " --min-mem %s",
			    format_size_option(MIN(memory_kib, AUTO_MEMORY_FLOOR_KIB)).text);
	return text;
}

/* The boot's file that holds the keyslot's key, or NULL. */
static const struct key_file *file_of(const struct audited_device *device, int number)
{
	const struct key *key = device->keys.of[number];

	return key ? key->file : NULL;
}

static struct line key_options(const struct audited_device *device, int number)
{
	const struct key_file *file = file_of(device, number);
	struct line text = { "" };

	if (!file)
		return text;
	line_append(&text, " --key-file=%s", text_pasteable_word(file->found.text).text);
	if (file->offset)
		line_append(&text, " --keyfile-offset %llu", (unsigned long long)file->offset);
	if (file->size)
		line_append(&text, " --keyfile-size %llu", (unsigned long long)file->size);
	return text;
}

/* A retune by the policy file chooses its own cost, but mends nothing other than costs. */
static bool is_by_policy(const struct judge *judge, struct remedy remedy)
{
	const struct audited_device *device = judge->device;

	for (size_t i = 0; remedy.kind != REMEDY_FINISH && i < device->finding_count; i++)
		if (remedy_compare(device->findings[i].remedy, remedy) == 0 &&
		    !(COST_FINDINGS & 1U << device->findings[i].kind))
			return false;
	return judge->goal->policy.path;
}

static struct line policy_options(const struct judge *judge)
{
	const struct goal *goal = judge->goal;
	struct line text = line_printf(" --policy=%s", text_pasteable_word(goal->policy.path).text);

	if (goal->cost.memory_kib.count)
		line_append(&text, " --mem %s",
			    format_size_option(goal->cost.memory_kib.values[0]).text);
	return text;
}

static struct line retune_command(const struct judge *judge, struct remedy remedy)
{
	const struct audited_keyslot *audited = audit_keyslot(judge->device, remedy.subject);
	const char *opener_options = judge->goal->opener_options.text;
	const struct list *target_ms = &judge->goal->cost.target_ms;
	struct line text = line_printf("kdfcal retune %s", judge->path.text);

	if (remedy.kind == REMEDY_FINISH && judge->changes_key)
		return line_printf("kdfcal change-key %s%s", judge->path.text, opener_options);
	if (remedy.kind != REMEDY_FINISH)
		line_append(&text, " --key-slot %d", remedy.subject);
	line_append(&text, "%s%s", key_options(judge->device, remedy.subject).text, opener_options);
	if (is_by_policy(judge, remedy))
		line_append(&text, "%s", policy_options(judge).text);
	else
		line_append(&text, "%s", memory_options(judge, audited, remedy.kind).text);
	if (target_ms->count)
		line_append(&text, " --target %s", format_time_option(target_ms->values[0]).text);
	if (remedy.kind == REMEDY_LOWER)
		line_append(&text, " --allow-weak");
	return text;
}

/* Another keyslot that is preferred would stay ahead, so that one becomes normal. */
static struct line prefer_command(const struct judge *judge, int number)
{
	const struct audited_device *stage = audit_stage(judge->device, OPENER_HOST);
	struct line text = line_printf("cryptsetup config %s --key-slot %d --priority prefer",
				       judge->path.text, number);
	bool all_fit = true;

	for (size_t i = 0; i < stage->keyslot_count; i++)
		all_fit &= stage->keyslots[i].fits;
	if (all_fit && stage->keyslots[0].keyslot.priority == PRIORITY_PREFER)
		line_append(&text, " && cryptsetup config %s --key-slot %d --priority normal",
			    judge->path.text, stage->keyslots[0].keyslot.number);
	return text;
}

static struct line command_for(const struct judge *judge, struct remedy remedy)
{
	const char *path = judge->path.text;

	switch (remedy.kind) {
	case REMEDY_NONE:
		return (struct line){ "" };
	case REMEDY_REPAIR:
		return line_printf("cryptsetup repair --batch-mode %s", path);
	case REMEDY_REENCRYPT:
		return line_printf("cryptsetup reencrypt --resume-only %s", path);
	case REMEDY_REMOVE_TOKEN:
		return line_printf("cryptsetup token remove %s --token-id %d", path,
				   remedy.subject);
	case REMEDY_CONVERT:
		return line_printf("cryptsetup luksHeaderBackup %s --header-backup-file=%s && "
				   "cryptsetup convert --type luks2 %s",
				   path,
				   text_pasteable_word(line_printf("./luks1-%s.header",
								   judge->device->header.uuid.text)
							       .text)
					   .text,
				   path);
	case REMEDY_ADD_KEY:
		return line_printf("kdfcal add-key %s%s", path, judge->goal->opener_options.text);
	case REMEDY_PREFER:
		return prefer_command(judge, remedy.subject);
	default:
		return retune_command(judge, remedy);
	}
}

static bool is_retune(enum remedy_kind kind)
{
	return kind == REMEDY_LOWER || kind == REMEDY_REHASH || kind == REMEDY_RETUNE;
}

static bool is_possible(const struct judge *judge, struct remedy remedy)
{
	const struct header *header = &judge->device->header;
	const struct audited_keyslot *audited = audit_keyslot(judge->device, remedy.subject);

	if (remedy.kind >= REMEDY_LOWER && (*header->requirement.text || token_says_homed(header)))
		return false;
	/* No command can name a key in an image, and no cost helps one that is exposed. */
	if (is_retune(remedy.kind) && file_of(judge->device, remedy.subject) &&
	    (file_of(judge->device, remedy.subject)->packed ||
	     (judge->device->keys.of[remedy.subject]->exposed && remedy.kind == REMEDY_RETUNE)))
		return false;
	/* All keyslots of LUKS1 have the header's hash. */
	if (remedy.kind == REMEDY_REHASH && header->version == 1)
		return false;
	if (remedy.kind == REMEDY_PREFER)
		return !(judge->unfinished & 1U << remedy.subject);
	return !is_retune(remedy.kind) ||
	       (audited->passphrase && !token_of_systemd(header, &audited->keyslot) &&
		(opener_has_kdf(opener_of(judge, audited), &audited->keyslot) ||
		 boot_is_fips(judge->device->boot)));
}

/* One retune mends all that is wrong with a keyslot, so its findings share the most urgent. */
static void merge_retunes(struct judge *judge)
{
	struct finding *findings = judge->device->findings,
		       *end = findings + judge->device->finding_count;

	for (struct finding *finding = findings; finding < end; finding++) {
		struct remedy *remedy = &finding->remedy;

		if (!is_possible(judge, *remedy))
			*remedy = NO_REMEDY;
		/* GRUB needs no new key if one that exists is about to open. */
		for (const struct finding *other = findings; other < finding; other++)
			if (remedy->kind == REMEDY_ADD_KEY && other->remedy.kind == REMEDY_REHASH)
				*remedy = other->remedy;
		for (const struct finding *other = findings; is_retune(remedy->kind) && other < end;
		     other++) {
			if (other->remedy.kind == REMEDY_FINISH && !judge->changes_key &&
			    judge->unfinished & 1U << remedy->subject)
				*remedy = other->remedy;
			else if (is_retune(other->remedy.kind) &&
				 other->remedy.subject == remedy->subject)
				remedy->kind = MIN(remedy->kind, other->remedy.kind);
		}
	}
}

static bool needs_luks2(const struct finding *finding)
{
	return finding->kind == FINDING_WEAK_KDF || finding->kind == FINDING_POLICY_MEMORY;
}

/* Where it cannot be converted, a retune still sets the iterations. */
static void convert_first(struct judge *judge)
{
	struct audited_device *device = judge->device;
	struct line why, message = { "Argon2 needs LUKS2, and this is LUKS1. " };
	enum obstacle obstacle = openers_bar_conversion(
		&device->openers, goal_takes_pbkdf2(judge->goal), device->in_use, &why);
	/* Whoever pastes the fix answers the question that an upgrade would ask. */
	bool asks = obstacle == OBSTACLE_MAYBE_GRUB && device->openers.verdict == GRUB_UNKNOWN &&
		    !device->in_use;
	bool is_needed = false;

	if (device->header.version != 1)
		return;
	judge->stays_luks1 = obstacle && !asks;
	if (!judge->stays_luks1 && device->header.has_luksmeta) {
		judge->stays_luks1 = true;
		why = line_printf("cryptsetup converts no header that has luksmeta");
	}
	FOR_EACH (finding, device->findings, device->finding_count) {
		is_needed |= needs_luks2(finding);
		if (judge->stays_luks1 && needs_luks2(finding))
			finding->remedy = NO_REMEDY;
	}
	if (!is_needed) {
		judge->stays_luks1 = true;
	} else if (judge->stays_luks1) {
		line_append(&message,
			    "It cannot simply be converted, because %s. An upgrade with --dry-run "
			    "says what can be done.",
			    why.text);
		judge_report(judge, FINDING_LUKS1, -1, NO_REMEDY, "%s", message.text);
	} else {
		if (asks)
			line_append(&message, "Convert it only if GRUB does not open it. ");
		line_append(
			&message,
			"The fix saves the header first. Destroy that file after a "
			"good boot. An upgrade with --header-backup-dir does all of these steps.");
		judge_report(judge, FINDING_LUKS1, -1, (struct remedy){ REMEDY_CONVERT, -1 }, "%s",
			     message.text);
	}
}

static void say_what_else_changes(const struct judge *judge, struct finding *finding)
{
	struct remedy remedy = finding->remedy;
	const struct audited_keyslot *audited = audit_keyslot(judge->device, remedy.subject);
	uint64_t has_kib = audited->keyslot.kdf.cost.memory_kib;

	if (exceeds_ram(judge, audited) && portable_kib(judge, audited))
		line_append(&finding->message,
			    " The fix makes keyslot %d weaker. Run it on a larger machine.",
			    remedy.subject);
	else if (remedy.kind == REMEDY_LOWER)
		line_append(&finding->message, " The fix may make keyslot %d weaker.",
			    remedy.subject);
	else if (audited->key_file)
		line_append(&finding->message,
			    " The fix makes the boot's own key slower, which an upgrade does not. "
			    "If that key is random, use --random-key, and give no cost.");
	else if (!is_by_policy(judge, remedy) && has_kib &&
		 gets_argon2(judge, audited, remedy.kind) && !memory_to_name(judge, audited))
		line_append(
			&finding->message,
			" The fix also raises its memory from %s, as far as time and RAM allow.",
			format_size(has_kib).text);
}

/* The command has guards of its own. This only leaves out what they would surely refuse. */
static bool may_be_removed(const struct judge *judge, const struct audited_keyslot *weak)
{
	const struct audited_device *device = judge->device;
	int number = weak->keyslot.number;

	if (weak->keyslot.tokens || weak->key_file || judge->unfinished & 1U << number ||
	    device->boot->volume.pinned & 1U << number ||
	    !is_possible(judge, (struct remedy){ REMEDY_ADD_KEY, -1 }))
		return false;
	FOR_EACH_AUDITED (other, device)
		if (other != weak && other->passphrase && !other->key_file &&
		    (audit_opens(other) || !audit_opens(weak)))
			return true;
	return false;
}

/* A command that was cut short could name another file. */
static struct line unless_cut(struct line command)
{
	if (strlen(command.text) == sizeof(command.text) - 1)
		return (struct line){ "" };
	return command;
}

struct line judge_command_to_remove(const struct goal *goal, const struct audited_device *device,
				    int number)
{
	const struct openers *openers = &device->openers;
	struct line text =
		line_printf("kdfcal remove-key %s --key-slot %d%s", judge_path(device->boot).text,
			    number, goal->opener_options.text);

	/* The other fixes lack this, since it would mean more to them. */
	if (openers->claim.source != CLAIM_BY_OPTION && openers->claim.source && !openers->by_grub)
		line_append(&text, " --unlocker host");
	return text;
}

static struct line removal_for(const struct judge *judge, const struct finding *finding)
{
	if (!(WEAK_FINDINGS & 1U << finding->kind) ||
	    !may_be_removed(judge, audit_keyslot(judge->device, finding->keyslot)))
		return (struct line){ "" };
	return judge_command_to_remove(judge->goal, judge->device, finding->keyslot);
}

/* One more pass or iteration is the least change that makes a retune write. */
struct line judge_command_to_go_last(const struct goal *goal, const struct audited_device *device,
				     int number)
{
	const struct audited_keyslot *audited = audit_keyslot(device, number);
	struct keyslot_cost cost = audited->keyslot.kdf;
	const struct key_file *file = file_of(device, number);
	struct line text =
		line_printf("kdfcal retune %s --key-slot %d%s%s", judge_path(device->boot).text,
			    number, key_options(device, number).text, goal->opener_options.text);

	if (!audited->passphrase || (file && file->packed))
		return (struct line){ "" };
	cost.cost.t_cost++;
	line_append(&text, " --kdf %s", text_pasteable_word(keyslot_kdf_name(&cost).text).text);
	if (cost.family != KDF_PBKDF2)
		line_append(&text, " --mem %s --threads %u",
			    format_size_option(cost.cost.memory_kib).text, cost.cost.threads);
	line_append(&text, " --t-cost %u --priority %s", cost.cost.t_cost,
		    priority_name(audited->keyslot.priority));
	if (keyslot_missed_minimum(&cost))
		line_append(&text, " --allow-weak");
	return unless_cut(text);
}

/* Findings without a fix go last. Insertion keeps equal ones in their order. */
static void sort_by_remedy(struct audited_device *device)
{
	for (size_t i = 1; i < device->finding_count; i++) {
		struct finding moved = device->findings[i];
		size_t place = i;

		for (; place > 0 &&
		       remedy_compare(device->findings[place - 1].remedy, moved.remedy) > 0;
		     place--)
			device->findings[place] = device->findings[place - 1];
		device->findings[place] = moved;
	}
}

void judge_write_fixes(struct judge *judge)
{
	struct audited_device *device = judge->device;

	if (!device->finding_count)
		return;
	merge_retunes(judge);
	convert_first(judge);
	sort_by_remedy(device);
	for (size_t i = 0; i < device->finding_count; i++) {
		struct finding *finding = &device->findings[i];
		bool is_last = i + 1 == device->finding_count ||
			       remedy_compare(finding->remedy, finding[1].remedy) != 0;

		finding->fix = unless_cut(command_for(judge, finding->remedy));
		finding->removal = unless_cut(removal_for(judge, finding));
		if (*finding->fix.text && is_last && is_retune(finding->remedy.kind))
			say_what_else_changes(judge, finding);
	}
}
