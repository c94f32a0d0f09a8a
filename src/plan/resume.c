// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/resume.h"

int resume_require_finished(const struct disk *disk)
{
	const struct journal *journal = &disk->journal;
	const char *operation = journal_operation(journal);
	struct line numbers = { "" };

	if (!disk_pending(disk))
		return 0;
	for (int number = 0; number < KEYSLOTS_MAX; number++)
		if (disk_pending(disk) & 1U << number)
			line_add_item(&numbers, label_printf("%d", number).text);
	return fail(-ENODEV,
		    "an interrupted %s of keyslot %d has to be finished first: run 'kdfcal %s' on "
		    "%s with the %s that it was started with. Its keyslots (%s) may still open "
		    "with that one. If that passphrase has been replaced since, remove them with "
		    "'cryptsetup luksKillSlot', unless one may be the boot's own key. To give up "
		    "the %s, use %s.",
		    operation, journal->new.number, operation, disk->boot.location.header_path.text,
		    journal->changes_key ? "new passphrase" : "passphrase", numbers.text, operation,
		    journal_removal(&disk->found, journal->token).text);
}

int resume_check(const struct disk *disk, enum operation operation)
{
	const struct journal *journal = &disk->journal;
	int named = disk->consent.keyslot;

	if (!disk_pending(disk))
		return 0;
	if (operation == OPERATION_REMOVE_KEY)
		return disk_pending(disk) & 1U << named ? resume_require_finished(disk) : 0;
	if (operation != (journal->changes_key ? OPERATION_CHANGE_KEY : OPERATION_RETUNE))
		return resume_require_finished(disk);
	if (named >= 0 && named != journal->old.number && named != journal->spare.number &&
	    named != journal->new.number)
		return resume_require_finished(disk);
	return 0;
}

/* A journal is believed by the free numbers around its spare, which a removal changes. */
int resume_check_removal(const struct disk *disk, const struct header *after)
{
	if (steps_pending(&disk->journal, after) == disk_pending(disk))
		return 0;
	return resume_require_finished(disk);
}

/* A minimum is met by whatever an earlier command has begun. */
bool resume_is_same_request(const struct disk *disk, const struct journal *journal)
{
	return disk->spec->goal.rules.is_minimum ||
	       text_equal(journal->request.text, disk->journal.request.text);
}

int resume_pick_key(const struct disk *disk, struct key **out)
{
	*out = NULL;
	for (int number = 0; number < KEYSLOTS_MAX; number++)
		if (disk_pending(disk) & 1U << number &&
		    (!*out || number == disk->journal.spare.number))
			*out = keys_opening(&disk->keys, number) ?: *out;
	if (!*out)
		return resume_require_finished(disk);
	return resume_check(disk, OPERATION_RETUNE);
}

/*
 * A removal wipes a keyslot before the header forgets it, so one of ours may not open. It then has
 * its salt in the journal, and the cipher and the tokens of the keyslot that took over from it.
 */
static bool may_be_wiped(const struct keyslot *closed, const struct journal_keyslot *entry,
			 const struct keyslot *open)
{
	return *entry->salt.text && text_equal(closed->cipher.text, open->cipher.text) &&
	       closed->kdf.cost.output_length == open->kdf.cost.output_length &&
	       !(closed->tokens & ~open->tokens);
}

static void assign_roles(const struct journal *journal, const struct keyslot *const found[ROLES],
			 const struct keyslot *open, struct own_keyslots *own)
{
	own->number = journal->new.number;
	own->priority = journal->old.priority;
	own->lost_old = !found[ROLE_OLD];
	if (found[ROLE_SPARE])
		own->spare = found[ROLE_SPARE]->number;
	if (found[ROLE_INTERIM])
		own->interim = 1U << found[ROLE_INTERIM]->number;
	if (found[ROLE_NEW])
		own->keyslot = own->number;
	if (found[ROLE_OLD]) {
		own->keyslot = own->number = found[ROLE_OLD]->number;
		own->priority = found[ROLE_OLD]->priority;
	}
	/* A keyslot that has just been written may still lack the priority that its spare shows. */
	if (journal->old.priority == PRIORITY_PREFER && found[ROLE_SPARE] &&
	    found[ROLE_SPARE]->priority == PRIORITY_PREFER)
		own->priority = PRIORITY_PREFER;
	/* The spare goes only after the new keyslot has its priority, so no retune leaves this. */
	own->doubts_ignore = own->priority == PRIORITY_IGNORE && own->spare < 0 &&
			     open->priority != PRIORITY_IGNORE;
	if (own->doubts_ignore)
		own->priority = open->priority;
}

/* A token must not lead --key-slot to another keyslot, or borrow its consent for one. */
static int check_named(const struct disk *disk, const struct key *key,
		       const struct own_keyslots *own)
{
	int number = disk->consent.keyslot;

	if (!header_keyslot(&disk->found, number) || number == own->keyslot || number == own->spare)
		return 0;
	/* Somebody else's key may have taken the number while it was free. */
	if (number == own->number && !(key->opens & 1U << number))
		return 0;
	return fail(-ENODEV,
		    "%s holds an interrupted %s, and keyslot %d is no part of it. Finish that "
		    "without --key-slot, or give it up with %s.",
		    journal_place(&disk->found, disk->journal.token).text,
		    journal_operation(&disk->journal), number,
		    journal_removal(&disk->found, disk->journal.token).text);
}

/* The boot's keys are tried on what the key does not open, which would else count as wiped. */
static int try_keys(struct disk *disk, struct key *key)
{
	uint32_t pending = disk_pending(disk);

	FOR_EACH_KEYSLOT (keyslot, &disk->found) {
		int r = 0;

		if (pending & 1U << keyslot->number || keyslot->number == disk->consent.keyslot)
			r = keys_try(&disk->keys, &disk->volume, key, keyslot);
		if (r < 0)
			return r;
	}
	return keys_try_boots(&disk->keys, &disk->volume, pending & ~key->opens);
}

int resume_find(struct disk *disk, struct key *key, const struct key *ended,
		struct own_keyslots *out)
{
	const struct journal *journal = &disk->journal;
	const struct keyslot *found[ROLES], *open = NULL;
	struct own_keyslots own = NO_KEYSLOTS;
	uint32_t opens;
	int r = try_keys(disk, key);

	if (r < 0 || !steps_locate(journal, &disk->found, found))
		return r;
	opens = key->opens;
	if (ended && found[ROLE_OLD] && ended->opens & 1U << found[ROLE_OLD]->number)
		opens |= 1U << found[ROLE_OLD]->number;
	else if (ended && ended->opens && disk->consent.keyslot < 0)
		return 0;
	for (enum role role = 0; role <= ROLE_NEW; role++)
		if (found[role] && opens & 1U << found[role]->number)
			open = found[role];
	if (!open)
		return 0;
	for (enum role role = 0; role < ROLES; role++) {
		const struct keyslot *keyslot = found[role];

		if (!keyslot)
			continue;
		if (opens & 1U << keyslot->number) {
			own.opened |= 1U << keyslot->number;
		} else if (!may_be_wiped(keyslot, steps_entry(journal, role), open) ||
			   keys_opening(&disk->keys, keyslot->number)) {
			own.doubtful |= 1U << keyslot->number;
			found[role] = NULL;
		}
	}
	own.resumed = true;
	assign_roles(journal, found, open, &own);
	*out = own;
	r = check_named(disk, key, &own);
	return r < 0 ? r : 1;
}

static bool may_be_earlier_run(const struct disk *disk, const struct change *change,
			       const struct keyslot *keyslot, bool is_interrupted)
{
	int number = disk->spec->new_keyslot;

	if (!keyslot->bound || keyslot->number == disk->authorising)
		return false;
	if (number >= 0 && keyslot->number != number)
		return false;
	if (number < 0 && keyslot->priority == PRIORITY_IGNORE && !disk->consent.has_priority)
		return false;
	if (is_interrupted)
		return margin_admits_repeat(&change->margin, &keyslot->kdf);
	return margin_admits(&change->margin, &keyslot->kdf);
}

static int check_number(const struct header *header, int number)
{
	if (number >= header_number_count(header))
		return fail(-ENODEV, "LUKS1 has only the keyslots 0 to %d", LUKS1_KEYSLOTS - 1);
	if (header_is_taken(header, number))
		return fail_without("--new-key-slot", -ENODEV,
				    "keyslot %d is in use; choose another --new-key-slot", number);
	return 0;
}

int resume_add_key(struct disk *disk, struct change *change)
{
	const struct journal *journal = &disk->journal;
	const struct keyslot *found[ROLES] = { 0 };
	struct own_keyslots own = { -1, -1, .number = disk->spec->new_keyslot,
				    .priority = PRIORITY_NORMAL };
	bool resumed = journal->token >= 0 && !journal->is_retune;
	int r = 0;

	if (own.number < 0)
		own.number = header_free_number(&disk->found, false);
	if (resumed)
		steps_locate(journal, &disk->found, found);
	FOR_EACH_KEYSLOT (keyslot, &disk->found) {
		if (r == 0 && may_be_earlier_run(disk, change, keyslot, keyslot == found[ROLE_NEW]))
			r = keys_try(&disk->keys, &disk->volume, change->key, keyslot);
		if (r > 0 && !own.opened)
			own = own_keyslot(keyslot);
	}
	if (r >= 0 && found[ROLE_NEW] && found[ROLE_NEW]->number != own.keyslot) {
		r = keys_try(&disk->keys, &disk->volume, change->key, found[ROLE_NEW]);
		own.doubtful = 1U << found[ROLE_NEW]->number;
		own.doubtful_opens = r > 0;
	}
	if (r >= 0 && !own.opened)
		r = check_number(&disk->found, own.number);
	if (r < 0)
		return r;
	own.resumed = resumed;
	change_take_keyslots(disk, change, own);
	return 0;
}
