// SPDX-License-Identifier: GPL-2.0-or-later
#include "commands/all_keys.h"

#include "base/message.h"
#include "luks/token.h"
#include "plan/resume.h"
#include "plan/unlock.h"
#include "plan/volumes.h"

static int read_files(struct plan *plan)
{
	const struct write_spec *spec = plan->spec;
	int r = 0;

	for (size_t i = 0; r == 0 && i < spec->key_files.count; i++) {
		struct given_key *key = &plan->given[plan->given_count++];

		key->path = spec->key_files.items[i];
		r = key_file_read(text_equal(key->path, "-") ? NULL : key->path, spec->key_offset,
				  spec->key_size, false, &key->secret);
	}
	return failure_blame("--key-file", r);
}

/* The keyslots of tokens are passed over. A marked one is not, since it may hold the boot's key. */
static uint32_t keyless(const struct disk *disk)
{
	uint32_t numbers = 0;

	FOR_EACH_KEYSLOT (keyslot, &disk->found)
		if (keyslot->bound && !token_holds_key(&disk->found, keyslot) &&
		    !keys_opening(&disk->keys, keyslot->number))
			numbers |= 1U << keyslot->number;
	return disk_is_usable(disk) ? numbers & ~keys_untried(&disk->keys) : 0;
}

/* Says so if the key would open the volume without its final newline. */
static bool has_line_end(struct disk *disk, const char *name, const struct key *key)
{
	int number = -1;

	if (disk_open(disk) == 0)
		number = keys_try_without_line_end(&disk->keys, &disk->volume, key, keyless(disk));
	if (number >= 0)
		notice("%s opens no keyslot. Without its final newline it opens keyslot %d of %s, "
		       "so save it without one.",
		       name, number, disk_path(disk));
	return number >= 0;
}

static int try_boots_keys(struct disk *disk)
{
	int r = unlock_try_boots_keys(disk, UINT32_MAX);

	FOR_EACH_KEY (key, &disk->keys) {
		CLEANUP(secret_free) struct secret buffer = { 0 };
		const char *path = key->file->path.text;

		if (r == 0 && key->is_unseen && *key->file->found.text && !key_bytes(key, &buffer))
			notice("%s", text_sentence(failure_message()).text);
		if (r == 0 && key->is_useless && !key->opens && !key->file->is_optional &&
		    !has_line_end(disk, path, key))
			notice("%s opens no keyslot of %s.", path, disk_path(disk));
	}
	return r;
}

static int try_given_key(struct disk *disk, struct key *key)
{
	int r = keyless(disk) ? disk_open(disk) : 0;

	if (r == 0)
		r = keys_try_on(&disk->keys, &disk->volume, key, keyless(disk));
	keys_guess_boots(&disk->keys, key);
	return r;
}

static bool has_tried_all(const struct plan *plan)
{
	FOR_EACH_DISK (disk, plan) {
		if (!disk_is_usable(disk))
			return false;
		FOR_EACH_KEYSLOT (keyslot, &disk->found)
			if (!keys_opening(&disk->keys, keyslot->number) &&
			    !(keyless(disk) & 1U << keyslot->number))
				return false;
	}
	return true;
}

static int check_none_untried(const struct plan *plan)
{
	FOR_EACH_DISK (disk, plan) {
		int number = __builtin_ffs((int)keys_untried(&disk->keys)) - 1, r;

		if (number < 0)
			continue;
		r = keys_explain_untried(&disk->keys, header_keyslot(&disk->found, number));
		return fail_in(r, "%s", disk_path(disk));
	}
	return 0;
}

struct tally {
	size_t unused;     /* the given keys that open nothing */
	bool has_line_end; /* without which one of them would */
};

static int use_given_key(struct plan *plan, const struct given_key *given, struct tally *tally)
{
	const char *name = given->path ? given_key_name(given) : "that passphrase";
	bool was_known = false, opens_more = false;

	FOR_EACH_DISK (disk, plan) {
		struct key *key = keys_add(&disk->keys, given, NULL);
		uint32_t before = key ? key->opens : 0;

		if (!key)
			return -ENOMEM;
		failure_keep(&disk->failure, try_given_key(disk, key));
		was_known |= before != 0;
		opens_more |= key->opens != before;
	}
	if (was_known && !opens_more && !given->path)
		notice("that passphrase is known already.");
	if (was_known || opens_more)
		return 0;
	tally->unused++;
	FOR_EACH_DISK (disk, plan) {
		if (keyless(disk) && has_line_end(disk, name, &(struct key){ .given = given })) {
			tally->has_line_end = true;
			return 0;
		}
	}
	if (check_none_untried(plan) < 0)
		notice("%s may be for a keyslot that could not be tried.", name);
	else
		notice("%s opens no keyslot%s.", name,
		       has_tried_all(plan) ? "" : " that was tried");
	return 0;
}

/* "" if every keyslot has its key. */
static struct line next_prompt(const struct plan *plan)
{
	struct line prompt = { "" };
	size_t count = 0;

	FOR_EACH_DISK (disk, plan)
		FOR_EACH_KEYSLOT (keyslot, &disk->found)
			if (keyless(disk) & 1U << keyslot->number &&
			    keyslot_takes_passphrase(disk, keyslot, NULL) && count++ == 0)
				prompt = line_printf("Passphrase for keyslot %d of %s",
						     keyslot->number, disk_path(disk));
	if (count > 1)
		line_append(&prompt, ", or for %zu other keyslot%s", count - 1,
			    text_plural(count - 1));
	if (count)
		line_append(&prompt, " (Enter skips): ");
	return prompt;
}

static int use_passphrases(struct plan *plan, struct tally *tally)
{
	int r = 0;

	while (r == 0 && *next_prompt(plan).text) {
		struct given_key *given = plan->given + plan->given_count;

		if (plan->given_count == GIVEN_KEYS_MAX)
			return fail(-EINVAL, "an upgrade takes at most %d keys", GIVEN_KEYS_MAX);
		if (!plan->spec->dialog.next_passphrase(next_prompt(plan).text, given)) {
			secret_free(&given->secret);
			return 0;
		}
		plan->given_count++;
		r = use_given_key(plan, given, tally);
	}
	return r;
}

/* Fails if no given key opens anything, or if one may be for a keyslot that was not tried. */
static int check_tally(const struct plan *plan, const struct tally *tally)
{
	int r = tally->unused ? check_none_untried(plan) : 0;

	if (r < 0 || !tally->unused || tally->unused < plan->given_count)
		return r;
	return fail_without(tally->has_line_end ? "--keyfile-size" : NULL, -EPERM,
			    "none of the keys that were given opens a keyslot%s",
			    has_tried_all(plan) ? "" : " that was tried");
}

static int add_resumed(struct disk *disk)
{
	struct key *key;
	int r = resume_pick_key(disk, &key);

	if (r < 0)
		return r;
	return unlock_add_change(disk, OPERATION_RETUNE, key, NULL);
}

/* The keyslots of a volume that has failed are reported all the same. */
static int add_changes(struct disk *disk)
{
	if (disk_is_usable(disk) && disk_pending(disk))
		failure_keep(&disk->failure, add_resumed(disk));
	FOR_EACH_KEYSLOT (keyslot, &disk->found)
		if (!disk_change(disk, NOW, keyslot->number) &&
		    !disk_add_change(disk, OPERATION_RETUNE,
				     keys_opening(&disk->keys, keyslot->number),
				     own_keyslot(keyslot)))
			return -ENOMEM;
	return 0;
}

int all_keys_find(struct plan *plan)
{
	struct tally tally = { 0 };
	int r = read_files(plan);

	FOR_EACH_DISK (disk, plan)
		if (r == 0 && disk_is_usable(disk) && disk->keys.rows)
			failure_keep(&disk->failure, try_boots_keys(disk));
	for (size_t i = 0; r == 0 && i < plan->given_count; i++)
		r = use_given_key(plan, &plan->given[i], &tally);
	if (r == 0 && plan->spec->dialog.next_passphrase) {
		r = use_passphrases(plan, &tally);
		plan->spec->dialog.end_passphrases();
	}
	failure_keep(&plan->unused_keys, check_tally(plan, &tally));
	FOR_EACH_DISK (disk, plan)
		if (r == 0)
			r = add_changes(disk);
	return r;
}
