// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/unlock.h"

#include "luks/credential.h"
#include "plan/guards.h"
#include "plan/resume.h"
#include "plan/volumes.h"

int unlock_ask(struct plan *plan, enum passphrase_kind kind, const struct given_key **out)
{
	struct given_key *given = &plan->given[plan->given_count++];

	*out = given;
	return plan->spec->dialog.passphrase(plan->spec->dialog.context, kind, given);
}

int unlock_ask_for(struct disk *disk, enum passphrase_kind kind, struct key **out)
{
	const struct given_key *given;
	int r = unlock_ask(disk->plan, kind, &given);

	if (r < 0)
		return r;
	*out = keys_add(&disk->keys, given, NULL);
	return *out ? 0 : -ENOMEM;
}

static int refuse_unbound(int number)
{
	return fail(-ENODEV,
		    "keyslot %d is unbound: its key is not the volume's. Use another keyslot.",
		    number);
}

int unlock_check(const struct disk *disk, enum operation operation)
{
	int number = disk->consent.keyslot;
	const struct keyslot *named = header_keyslot(&disk->found, number);

	/* Nobody knows the passphrase of such a keyslot, so this comes before that is asked. */
	if (named && operation != OPERATION_ADD_KEY && guard_managed(&disk->found, named) < 0)
		return -ENODEV;
	if (disk_pending(disk))
		return resume_check(disk, operation);
	if (number >= 0 && !named)
		return fail(-ENODEV, "keyslot %d of %s is not in use", number,
			    disk->boot.location.header_path.text);
	if (named && !named->bound)
		return refuse_unbound(number);
	return 0;
}

int unlock_try_boots_keys(struct disk *disk, uint32_t also)
{
	const struct keyslot *order[KEYSLOTS_MAX];
	size_t count = opener_order_tried(&disk->openers.host, &disk->found, order);
	int r = disk_open(disk);

	if (r == 0)
		r = keys_try_as_linux(&disk->keys, &disk->volume, order, count);
	if (r < 0)
		return r;
	return keys_try_boots(&disk->keys, &disk->volume, also);
}

/*
 * A keyslot too large for this machine is passed over, and is the failure if no other opens.
 * Otherwise that is -EPERM, with the text.
 */
static int try_in_order(struct disk *disk, struct key *key, const struct keyslot *const *order,
			size_t count, struct line text, const struct keyslot **out)
{
	struct failure too_large = { 0 };
	uint32_t tried = 0;
	int r = disk_open(disk), number;

	for (size_t i = 0; r == 0 && i < count; i++) {
		*out = order[i];
		tried |= 1U << order[i]->number;
		r = keys_try(&disk->keys, &disk->volume, key, order[i]);
		if (r == -ENOMEM) {
			failure_keep(&too_large, r);
			r = 0;
		}
	}
	if (r != 0)
		return MIN(r, 0);
	if (too_large.code)
		return failure_raise(&too_large);
	number = keys_try_without_line_end(&disk->keys, &disk->volume, key, tried);
	if (number < 0)
		return fail(-EPERM, "%s", text.text);
	return fail_without("--keyfile-size", -EPERM,
			    "%s. Without its final newline it opens keyslot %d. Save it without "
			    "one, or add --keyfile-size %zu.",
			    text.text, number,
			    key->length - key_line_end_length(&key->given->secret));
}

static int find_any(struct disk *disk, struct key *key, const struct keyslot **out)
{
	const struct header *header = &disk->found;
	/* If two keyslots take the passphrase, the one that the boot tries is meant. */
	const struct keyslot *order[1 + KEYSLOTS_MAX] = { header_keyslot(
		header, disk->openers.host.only_keyslot) };
	size_t pinned = order[0] && order[0]->bound,
	       count = header_order_tried(header, order + pinned);
	struct line text = line_printf("the passphrase opens no keyslot of %s",
				       disk->boot.location.header_path.text);
	struct failure wrong = { 0 };
	bool any_ignored = false;

	FOR_EACH_KEYSLOT (keyslot, header)
		any_ignored |= keyslot->bound && keyslot->priority == PRIORITY_IGNORE;
	if (any_ignored)
		line_append(&text, "; those with the priority 'ignore' need --key-slot");
	failure_keep(&wrong, try_in_order(disk, key, order, pinned + count, text, out));
	FOR_EACH_KEYSLOT (keyslot, header)
		if (wrong.code == -EPERM && !keyslot->bound &&
		    keys_try(&disk->keys, &disk->volume, key, keyslot) > 0)
			return refuse_unbound(keyslot->number);
	return failure_raise(&wrong);
}

int unlock_find(struct disk *disk, struct key *key, const struct keyslot **out)
{
	const struct keyslot *named = header_keyslot(&disk->found, disk->consent.keyslot);

	if (!named || disk_pending(disk))
		return find_any(disk, key, out);
	return try_in_order(disk, key, &named, 1,
			    line_printf("the passphrase does not open keyslot %d", named->number),
			    out);
}

static int open_token(struct disk *disk)
{
	const struct given_key *pin;
	int token = disk->spec->token, r = 0;

	FOR_EACH_KEYSLOT (keyslot, &disk->found)
		if (r == 0 && keyslot->tokens & 1U << token)
			r = keys_check_memory(&disk->plan->timings, keyslot);
	if (r == 0)
		r = credential_open_token(&disk->volume, token, NULL, &disk->authorising);
	if (r != CREDENTIAL_NEEDS_PIN)
		return r;
	r = unlock_ask(disk->plan, PASSPHRASE_PIN, &pin);
	if (r < 0)
		return r;
	return credential_open_token(&disk->volume, token, &pin->secret, &disk->authorising);
}

int unlock_authorise(struct disk *disk)
{
	const struct keyslot *keyslot;
	struct key *key;
	int r;

	if (disk->spec->volume_key_path)
		return credential_read_volume_key(&disk->volume, disk->spec->volume_key_path);
	if (disk->spec->token >= 0)
		return open_token(disk);
	r = unlock_ask_for(disk, PASSPHRASE_EXISTING, &key);
	if (r == 0)
		r = unlock_find(disk, key, &keyslot);
	if (r == 0)
		disk->authorising = keyslot->number;
	return r;
}

int unlock_authorise_removal(struct disk *disk, struct key *key)
{
	const struct keyslot *named = header_keyslot(&disk->found, disk->consent.keyslot);
	const struct keyslot *others[KEYSLOTS_MAX], *opened = NULL;
	CLEANUP(audited_device_free) struct audited_device first = { .openers = disk->openers };
	int number = disk->consent.keyslot;
	struct line text =
		line_printf("the passphrase opens none of the keyslots that would remain "
			    "without keyslot %d",
			    number);
	struct failure wrong = { 0 };
	size_t count = 0;

	audit_survey(&disk->found, openers_first(&disk->openers), &first);
	for (int opens_at_boot = 1; opens_at_boot >= 0; opens_at_boot--)
		FOR_EACH_AUDITED (audited, &first)
			if (audit_opens(audited) == opens_at_boot && audited->keyslot.bound &&
			    audited->keyslot.number != number)
				others[count++] =
					header_keyslot(&disk->found, audited->keyslot.number);
	if (failure_keep(&wrong, try_in_order(disk, key, others, count, text, &opened)) == 0 &&
	    opened)
		disk->authorising = opened->number;
	if (wrong.code == -EPERM && named && keys_try(&disk->keys, &disk->volume, key, named) > 0)
		return fail(-EPERM,
			    "the passphrase opens only keyslot %d, the very one that would be "
			    "removed. Check the number, or give another passphrase.",
			    number);
	return failure_raise(&wrong);
}

static int find_own(struct disk *disk, struct key *key, struct key *ended, struct own_keyslots *out)
{
	const struct keyslot *keyslot = NULL;
	int r = disk_open(disk);

	if (r == 0 && disk_pending(disk))
		r = resume_find(disk, key, ended, out);
	if (r != 0)
		return MIN(r, 0);
	r = unlock_find(disk, ended ?: key, &keyslot);
	if (r != 0)
		return r;
	*out = own_keyslot(keyslot);
	return resume_require_finished(disk);
}

int unlock_add_change(struct disk *disk, enum operation operation, struct key *key,
		      struct key *ended)
{
	struct own_keyslots own = NO_KEYSLOTS;
	struct change *change;
	int r = find_own(disk, key, ended, &own);

	if (r < 0)
		return r;
	change = disk_add_change(disk, operation, key, own);
	if (!change)
		return -ENOMEM;
	if (ended && ended->opens & 1U << change->old.number)
		change->ended = ended;
	return 0;
}
