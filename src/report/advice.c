// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/advice.h"

#include "report/audit.h"
#include "report/notes.h"

static bool has_fix(const struct audited_device *device, int number)
{
	FOR_EACH (finding, device->findings, device->finding_count)
		if (finding->keyslot == number && COST_FINDINGS & 1U << finding->kind &&
		    *finding->fix.text)
			return true;
	return false;
}

static const char *why_it_remains(const struct disk *disk, const struct change *change)
{
	bool has_any_key = false;

	FOR_EACH_CHANGE (other, disk)
		has_any_key |= other->key != NULL;
	if (!has_any_key)
		return "No key was given that opens it.";
	if (!change->key && keys_may_lack_boots(&disk->keys))
		return "No key was given for it. It may be a key file that the boot needs.";
	if (!change->key)
		return "No key was given for it. Run this again with its key.";
	if (change_is_unattended(change) &&
	    (!change->key->why_not_random || !has_fix(disk_after(disk), change->effect.number)))
		return "The boot opens it with a key file, and must not get slower.";
	if (change_is_unattended(change))
		return "The boot opens it with a key file, and must not get slower. 'kdfcal "
		       "retune' gives it more time, if you want that.";
	if (disk_start(disk)->version == 1)
		return "LUKS1 has only PBKDF2.";
	return "That is the cost that was asked for.";
}

static struct line advice_on_random_key(const struct disk *disk, const struct change *change)
{
	const struct goal *goal = &disk->spec->goal;
	const struct key *key = change->key;
	const char *path;

	if (!key || change->as_random || !change_takes_passphrase(disk, change))
		return (struct line){ "" };
	path = key->file ? key->file->path.text : given_key_name(key->given);
	if (!path)
		return (struct line){ "" };
	if (key_passes_for_random(key) && !goal->random_key)
		return line_printf("If %s came from a random generator, --random-key makes the "
				   "keyslot cheap, and on LUKS2 marks it as sound.",
				   path);
	if (!key->why_not_random && !key_passes_for_random(key) && goal->random_key)
		return line_printf("%s is text, which may be somebody's choice. If it is random, "
				   "use 'kdfcal retune --random-key'.",
				   path);
	if (key->is_unattended && key->why_not_random && goal->random_key)
		return line_printf("--random-key does not take %s, which is short or looks typed.",
				   path);
	return (struct line){ "" };
}

struct line advice_for_change(const struct disk *disk, const struct change *change)
{
	struct line text = text_sentence(change->remark.text),
		    random = advice_on_random_key(disk, change);
	bool is_weak = change_remains_weak(disk, change);

	if (disk->failure.code && !change->was_written)
		return line_printf("%s", is_weak ? "Its upgrade is unfinished." : "");
	if (change->refusal.code)
		text = line_printf("Its change is refused: %s",
				   text_sentence(change->refusal.message).text);
	if (change_is_untried(disk, change) && change_takes_passphrase(disk, change)) {
		(void)keys_explain_untried(&disk->keys, &change->old);
		text = line_printf("Its key is not known, because %s",
				   text_sentence(failure_message()).text);
	}
	if (!*text.text && (is_weak || change_remains_outside(disk, change)))
		text = line_printf("%s", why_it_remains(disk, change));
	if (*text.text && *random.text)
		line_append(&text, " ");
	line_append(&text, "%s", random.text);
	return text;
}

const char *advice_option(const struct plan *plan)
{
	FOR_EACH_DISK (disk, plan) {
		FOR_EACH_CHANGE (change, disk) {
			bool remains = change_remains_weak(disk, change) ||
				       change_remains_outside(disk, change);

			if (change->remark_option &&
			    audit_findings_about(disk_after(disk), change->effect.number))
				return change->remark_option;
			if (remains && !change->key && !change_is_untried(disk, change))
				return "--key-file";
			if (remains && disk->obstacle == OBSTACLE_MAYBE_GRUB)
				return "--unlocker";
			if (remains && disk->obstacle == OBSTACLE_NO_BACKUP)
				return "--header-backup-dir";
		}
	}
	return NULL;
}

static void print_advice(void *out, const char *text, bool is_command)
{
	if (is_command)
		wrap_command(out, 6, text);
	else
		NOTE(out, "%s", text);
}

/* What follows "Keyslot N", or "" if there is nothing to say. */
static struct line say_of_change(const struct disk *disk, const struct change *change)
{
	struct line advice = advice_for_change(disk, change);

	if (change_remains_weak(disk, change))
		return line_printf("remains weak. %s", advice.text);
	if (change_remains_outside(disk, change))
		return line_printf("remains outside the policy. %s", advice.text);
	if (!*advice.text || change->effect.number < 0)
		return (struct line){ "" };
	return line_printf("%s. %s", change->effect.writes ? "changes" : "stays as it is",
			   advice.text);
}

/* Keyslots with the same story share one note. */
static void write_stories(FILE *out, const struct disk *disk)
{
	uint32_t told = 0;

	FOR_EACH_CHANGE (change, disk) {
		struct line story = say_of_change(disk, change), numbers = { "" };

		if (!*story.text || told & 1U << change->effect.number)
			continue;
		FOR_EACH_CHANGE (other, disk) {
			if (!text_equal(say_of_change(disk, other).text, story.text))
				continue;
			told |= 1U << other->effect.number;
			line_add_item(&numbers, label_printf("%d", other->effect.number).text);
		}
		NOTE(out, "%s %s %s", strchr(numbers.text, ',') ? "Each of keyslots" : "Keyslot",
		     numbers.text, story.text);
	}
}

void advice_write_remains(FILE *out, const struct disk *disk)
{
	advice_for_conversion(disk, &(struct advice_sink){ print_advice, out });
	write_stories(out, disk);
}

static bool is_told(const void *context, const struct finding *finding)
{
	const struct disk *disk = context;
	const struct change *change = disk_change(disk, AFTER, finding->keyslot);

	if (finding->kind == FINDING_LUKS1)
		return disk->obstacle;
	if (finding->kind == FINDING_TOO_LARGE && !disk->spec->goal.policy.path)
		return false;
	return COST_FINDINGS & 1U << finding->kind && change && *say_of_change(disk, change).text;
}

void advice_write_findings(FILE *out, const struct disk *disk)
{
	uint32_t keyless = 0;

	FOR_EACH_CHANGE (change, disk)
		if (!change->key && !change_is_untried(disk, change) && change->effect.number >= 0)
			keyless |= 1U << change->effect.number;
	audit_write_findings(out, disk_after(disk), is_told, disk);
	audit_write_removals(out, disk_after(disk), keyless);
}
