// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/keys.h"

#include "audit/trials.h"
#include "base/activity.h"
#include "base/array.h"
#include "base/message.h"
#include "luks/key_file.h"
#include "plan/volumes.h"
#include "system/initramfs.h"

#define PASSPHRASES_MAX 100

int keys_read_files(struct plan *plan)
{
	const struct write_spec *spec = plan->spec;
	int r = 0;

	for (size_t i = 0; r == 0 && i < spec->key_files.count; i++) {
		struct given_key *key = ARRAY_APPEND(plan->keys, plan->key_count);

		if (!key)
			return -ENOMEM;
		key->path = spec->key_files.items[i];
		r = key_file_read(text_equal(key->path, "-") ? NULL : key->path, spec->key_offset,
				  spec->key_size, false, &key->secret);
	}
	return failure_blame("--key-file", r);
}

int keys_get(const struct disk *disk, const struct key *key, struct secret *out)
{
	if (key->origin == KEY_OF_BOOT)
		return initramfs_read_key(key->file, out);
	return secret_copy(out, disk->plan->keys[key->index].secret.data,
			   disk->plan->keys[key->index].secret.length);
}

/* A marked keyslot is left as it is, but the boot's wait depends on whose it is. */
static bool is_to_try(const struct disk *disk, const struct change *change)
{
	return change->key.origin == KEY_MISSING && !change->untried.code &&
	       (change->takes_passphrase || keyslot_is_presumed_random(disk, &change->old));
}

/* Returns a bit for each keyslot that has no key yet and that this one opens. */
static uint32_t try_key(struct disk *disk, const struct secret *key)
{
	uint32_t opened = 0;

	if (disk_is_usable(disk))
		failure_keep(&disk->failure, disk_open(disk));
	FOR_EACH_CHANGE (change, disk) {
		int r;

		if (!disk_is_usable(disk) || !is_to_try(disk, change))
			continue;
		r = trial_try_key(&disk->plan->timings, &disk->volume.snapshot, &change->old, key);
		if (r == 0)
			opened |= 1U << change->old.number;
		else if (r == -EIO)
			failure_keep(&disk->failure, r);
		else if (r != -EPERM)
			failure_keep(&change->untried, r);
	}
	volume_close(&disk->volume);
	activity_end();
	return opened;
}

/* `source` says where the key is from. */
static void assign(struct disk *disk, struct key source, const struct secret *secret,
		   uint32_t opened)
{
	struct key key = key_describe(disk, secret);

	key.origin = source.origin;
	key.index = source.index;
	key.file = source.file;
	key.path = source.path;
	/* A file that nobody types is most likely the key that the boot gets in another way. */
	key.is_unattended = key.origin == KEY_OF_BOOT ||
			    (key.path && disk_has_unseen_key(disk) &&
			     (key.looks_random || key.is_binary || key_line_end_length(secret)));
	FOR_EACH_CHANGE (change, disk) {
		if (!(opened & 1U << change->old.number) || !is_to_try(disk, change))
			continue;
		change->takes_passphrase |= key_belies_mark(disk, &key, &change->old);
		change->key = key;
		change->key.looks_random &= key.path != NULL;
	}
}

/* Says so if the key would open the volume without its final newline. */
static bool has_line_end(struct disk *disk, const char *name, const struct secret *key)
{
	const struct secret cut = { key->data, key->length - key_line_end_length(key) };
	uint32_t opened = 0;

	if (cut.length < key->length)
		opened = try_key(disk, &cut);
	if (opened)
		notice("%s opens no keyslot. Without its final newline it opens keyslot %d of %s, "
		       "so save it without one.",
		       name, __builtin_ctz(opened), disk_path(disk));
	return opened;
}

static void use_boots_key(struct disk *disk, const struct key_file *file)
{
	const struct key source = { KEY_OF_BOOT, .file = file, .path = file->path.text };
	CLEANUP(secret_free) struct secret key = { 0 };
	uint32_t opened = 0;

	if (!file->packed && !*file->found.text)
		return;
	if (initramfs_read_key(file, &key) < 0) {
		notice("%s.", failure_message());
		return;
	}
	for (int number = 0; number < KEYSLOTS_MAX; number++)
		opened |= (uint32_t)(disk->boots_keys.files[number] == file) << number;
	assign(disk, source, &key, opened);
	if (!opened && file == disk->boots_keys.useless && !has_line_end(disk, source.path, &key))
		notice("%s opens no keyslot of %s.", source.path, disk_path(disk));
}

int keys_find_boots(struct disk *disk)
{
	return trial_find_boots_keys(&disk->plan->timings, &disk->volume.snapshot, &disk->openers,
				     TRY_ALL, &disk->boots_keys);
}

/* The trial may also have failed for a reason that no look beforehand shows. */
static int explain_untried(const struct disk *disk, const struct keyslot *keyslot)
{
	int r = trial_check(&disk->plan->timings, keyslot);

	if (r < 0)
		return r;
	return fail(-ENOMEM, "keyslot %d was not tried: its derivation failed", keyslot->number);
}

static void use_boots_keys(struct disk *disk)
{
	int r;

	if (!disk_is_usable(disk) || !disk->boot.keys.count)
		return;
	r = disk_open(disk);
	if (r == 0)
		r = keys_find_boots(disk);
	failure_keep(&disk->failure, r);
	volume_close(&disk->volume);
	for (size_t i = 0; r == 0 && i < disk->boot.keys.count; i++)
		use_boots_key(disk, disk->boot.keys.all[i]);
	FOR_EACH_CHANGE (change, disk)
		if (is_to_try(disk, change) &&
		    disk->boots_keys.too_costly & 1U << change->old.number)
			failure_keep(&change->untried, explain_untried(disk, &change->old));
}

/* The same key may have come from the boot or from another file. */
static bool is_known(const struct plan *plan, const struct secret *key)
{
	FOR_EACH_DISK (disk, plan) {
		FOR_EACH_CHANGE (change, disk) {
			CLEANUP(secret_free) struct secret known = { 0 };

			if (key_is_known(&change->key) &&
			    keys_get(disk, &change->key, &known) == 0 && secret_equal(&known, key))
				return true;
		}
	}
	return false;
}

/* The keyslots of tokens are passed over, and so are volumes that are absent or have failed. */
static bool has_tried_all(const struct plan *plan)
{
	FOR_EACH_DISK (disk, plan) {
		if (!disk_is_usable(disk))
			return false;
		FOR_EACH_CHANGE (change, disk)
			if (!key_is_known(&change->key) && !is_to_try(disk, change))
				return false;
	}
	return true;
}

static int check_none_untried(const struct plan *plan)
{
	FOR_EACH_DISK (disk, plan)
		FOR_EACH_CHANGE (change, disk)
			if (failure_raise(&change->untried) < 0)
				return fail_in(change->untried.code, "%s", disk_path(disk));
	return 0;
}

int keys_check_given(const struct plan *plan)
{
	const char *option = NULL;
	size_t unmatched = 0;
	int r;

	FOR_EACH (key, plan->keys, plan->key_count) {
		unmatched += !key->opens_any;
		if (key->has_line_end)
			option = "--keyfile-size";
	}
	if (!unmatched)
		return 0;
	r = check_none_untried(plan);
	if (r < 0 || unmatched < plan->key_count)
		return r;
	return fail_without(option, -EPERM, "none of the keys that were given opens a keyslot%s",
			    has_tried_all(plan) ? "" : " that was tried");
}

static void use_given_key(struct plan *plan, size_t index)
{
	struct given_key *key = &plan->keys[index];
	const char *name = key->path ? key->path : "that passphrase";

	FOR_EACH_DISK (disk, plan) {
		uint32_t opened = try_key(disk, &key->secret);

		assign(disk, (struct key){ KEY_GIVEN, index, .path = key->path }, &key->secret,
		       opened);
		key->opens_any |= opened != 0;
	}
	if (key->opens_any)
		return;
	key->opens_any = is_known(plan, &key->secret);
	if (key->opens_any && !key->path)
		notice("that passphrase is known already.");
	if (key->opens_any)
		return;
	FOR_EACH_DISK (disk, plan) {
		key->has_line_end = has_line_end(disk, name, &key->secret);
		if (key->has_line_end)
			return;
	}
	if (check_none_untried(plan) < 0)
		notice("%s may be for a keyslot that could not be tried.", name);
	else
		notice("%s opens no keyslot%s.", name,
		       has_tried_all(plan) ? "" : " that was tried");
}

/* "" if every keyslot has its key. */
static struct line next_prompt(const struct plan *plan)
{
	struct line prompt = { "" };
	size_t count = 0;

	FOR_EACH_DISK (disk, plan)
		FOR_EACH_CHANGE (change, disk)
			if (disk_is_usable(disk) && change->takes_passphrase &&
			    is_to_try(disk, change) && count++ == 0)
				prompt = line_printf("Passphrase for keyslot %d of %s",
						     change->old.number, disk_path(disk));
	if (count > 1)
		line_append(&prompt, ", or for %zu other keyslot%s", count - 1,
			    text_plural(count - 1));
	if (count)
		line_append(&prompt, " (Enter skips): ");
	return prompt;
}

static int use_passphrases(struct plan *plan)
{
	for (struct line prompt = next_prompt(plan); *prompt.text; prompt = next_prompt(plan)) {
		CLEANUP(secret_free) struct secret typed = { 0 };

		if (!plan->spec->dialog.next_passphrase(prompt.text, &typed))
			return 0;
		if (plan->key_count == PASSPHRASES_MAX)
			return fail(-EINVAL, "an upgrade takes at most %d keys", PASSPHRASES_MAX);
		if (!ARRAY_APPEND(plan->keys, plan->key_count))
			return -ENOMEM;
		plan->keys[plan->key_count - 1].secret = typed;
		typed = (struct secret){ 0 };
		use_given_key(plan, plan->key_count - 1);
	}
	return 0;
}

int keys_match(struct plan *plan)
{
	int r;

	FOR_EACH_DISK (disk, plan)
		use_boots_keys(disk);
	for (size_t i = 0; i < plan->key_count; i++)
		use_given_key(plan, i);
	if (!plan->spec->dialog.next_passphrase)
		return 0;
	r = use_passphrases(plan);
	plan->spec->dialog.end_passphrases();
	return r;
}
