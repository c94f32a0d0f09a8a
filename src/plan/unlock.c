// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/unlock.h"

#include "audit/trials.h"
#include "luks/key_file.h"

int unlock_read(const struct plan *plan, enum passphrase_kind kind, struct secret *out)
{
	return plan->spec->dialog.passphrase(plan->spec->dialog.context, kind, out);
}

int unlock_try(struct disk *disk, const struct keyslot *keyslot)
{
	int r = trial_check_memory(&disk->plan->timings, keyslot);

	if (r < 0)
		return r;
	return volume_opens(&disk->volume, keyslot);
}

static int opens(void *disk, const struct keyslot *keyslot)
{
	return unlock_try(disk, keyslot);
}

static int refuse_unbound(int number)
{
	return fail(-ENODEV,
		    "keyslot %d is unbound: its key is not the volume's. Use another keyslot.",
		    number);
}

/* A keyslot too large for this machine is passed over, and is the failure if no other opens. */
static int try_each(struct disk *disk, const struct keyslot *const *keyslots, size_t count)
{
	struct failure too_large = { 0 };

	for (size_t i = 0; i < count; i++) {
		int r = unlock_try(disk, keyslots[i]);

		if (r > 0)
			change_hold(disk, disk->changes, holding_of(keyslots[i]));
		if (r == -ENOMEM)
			failure_keep(&too_large, r);
		else if (r != 0)
			return r;
	}
	return failure_raise(&too_large);
}

static int refuse_wrong(struct disk *disk, const struct keyslot *const *tried, size_t count,
			struct line text)
{
	const struct secret *key = &disk->volume.passphrase;

	for (size_t i = 0; i < count; i++)
		if (volume_opens_without_line_end(&disk->volume, tried[i])) {
			disk->key_has_line_end = true;
			return fail_without(
				"--keyfile-size", -EPERM,
				"%s. Without its final newline it opens keyslot %d. Save it "
				"without one, or add --keyfile-size %zu.",
				text.text, tried[i]->number,
				key->length - key_line_end_length(key));
		}
	return fail(-EPERM, "%s", text.text);
}

static int find_any(struct disk *disk)
{
	const struct header *header = &disk->found;
	/* If two keyslots take the passphrase, the one that the boot tries is meant. */
	const struct keyslot *order[1 + KEYSLOTS_MAX] = { header_keyslot(
		header, boot_pinned_keyslot(&disk->boot)) };
	size_t pinned = order[0] && order[0]->bound,
	       count = header_order_tried(header, order + pinned);
	struct line text =
		line_printf("the passphrase opens no keyslot of %s", disk->volume.device.path);
	bool any_ignored = false;
	int r = try_each(disk, order, pinned + count);

	if (r != 0)
		return MIN(r, 0);
	FOR_EACH_KEYSLOT (keyslot, header) {
		any_ignored |= keyslot->bound && keyslot->priority == PRIORITY_IGNORE;
		if (!keyslot->bound)
			r = unlock_try(disk, keyslot);
		if (r > 0)
			return refuse_unbound(keyslot->number);
		if (r == -EIO)
			return r;
	}
	if (any_ignored)
		line_append(&text, "; those with the priority 'ignore' need --key-slot");
	return refuse_wrong(disk, order + pinned, count, text);
}

int unlock_find(struct disk *disk)
{
	const struct keyslot *named = header_keyslot(&disk->found, disk->consent.keyslot);
	int r;

	if (!named)
		return find_any(disk);
	r = try_each(disk, &named, 1);
	if (r != 0)
		return MIN(r, 0);
	return refuse_wrong(disk, &named, 1,
			    line_printf("the passphrase does not open keyslot %d", named->number));
}

int unlock_afresh(struct disk *disk, enum passphrase_kind kind)
{
	int number = disk->consent.keyslot, r;
	const struct keyslot *named = header_keyslot(&disk->found, number);

	if (number >= 0 && !named)
		return fail(-ENODEV, "keyslot %d of %s is not in use", number,
			    disk->volume.device.path);
	if (named && !named->bound)
		return refuse_unbound(number);
	r = unlock_read(disk->plan, kind, &disk->volume.passphrase);
	if (r < 0)
		return r;
	return unlock_find(disk);
}

static void authorise(struct disk *disk)
{
	disk->authorising = disk->changes->holding.keyslot;
	disk->authorising_key = key_describe(disk, &disk->volume.passphrase);
	disk->changes->holding = (struct holding){ .keyslot = -1, .spare = -1 };
}

int unlock_authorise(struct disk *disk)
{
	int r = unlock_afresh(disk, PASSPHRASE_EXISTING);

	if (r == 0)
		authorise(disk);
	return r;
}

int unlock_another(struct disk *disk)
{
	const struct keyslot *named = header_keyslot(&disk->found, disk->consent.keyslot);
	const struct keyslot *others[KEYSLOTS_MAX];
	struct audited_device first = { .openers = disk->openers };
	int number = disk->consent.keyslot, r;
	size_t count = 0;

	/* Of two keyslots with this key, the one that opens at boot proves more. */
	audit_survey(&disk->found, openers_first(&disk->openers), &first);
	for (int opens_at_boot = 1; opens_at_boot >= 0; opens_at_boot--)
		FOR_EACH_AUDITED (audited, &first)
			if (audit_opens(audited) == opens_at_boot && audited->keyslot.bound &&
			    audited->keyslot.number != number)
				others[count++] =
					header_keyslot(&disk->found, audited->keyslot.number);
	audited_device_free(&first);
	r = unlock_read(disk->plan, PASSPHRASE_ONLY, &disk->volume.passphrase);
	if (r == 0)
		r = try_each(disk, others, count);
	if (r > 0)
		authorise(disk);
	if (r != 0)
		return MIN(r, 0);
	if (named && unlock_try(disk, named) > 0)
		return fail(-EPERM,
			    "the passphrase opens only keyslot %d, the very one that would be "
			    "removed. Check the number, or give another passphrase.",
			    number);
	return refuse_wrong(
		disk, others, count,
		line_printf("the passphrase opens none of the keyslots that would remain "
			    "without keyslot %d",
			    number));
}

int unlock_refuse_pending(const struct disk *disk)
{
	const struct journal *journal = &disk->journal;
	const char *operation = journal_operation(journal);
	struct line numbers = { "" };

	for (int number = 0; number < KEYSLOTS_MAX; number++)
		if (resume_pending(journal, &disk->found) & 1U << number)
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

/* A token must not lead --key-slot to another keyslot, or borrow its consent for one. */
static int check_named_is_held(struct disk *disk, const struct holding *holding)
{
	const struct keyslot *named = header_keyslot(&disk->found, disk->consent.keyslot);
	int number = disk->consent.keyslot, r = 1;

	if (!named || number == holding->keyslot || number == holding->spare)
		return 0;
	/* Somebody else's key may have taken the number while it was free. */
	if (number == holding->number)
		r = unlock_try(disk, named);
	if (r <= 0)
		return r;
	return fail(-ENODEV,
		    "%s holds an interrupted %s, and keyslot %d is no part of it. Finish that "
		    "without --key-slot, or give it up with %s.",
		    journal_place(&disk->found, disk->journal.token).text,
		    journal_operation(&disk->journal), number,
		    journal_removal(&disk->found, disk->journal.token).text);
}

int unlock_resume(struct disk *disk)
{
	uint32_t of_boot =
		trial_boot_opens(&disk->plan->timings, &disk->volume.snapshot, &disk->boot,
				 resume_pending(&disk->journal, &disk->found));
	const struct key_test test = { opens, disk, of_boot };
	struct holding holding;
	int r = resume_retune(&disk->journal, &disk->found, &test, &holding);

	if (r > 0) {
		change_hold(disk, disk->changes, holding);
		return check_named_is_held(disk, &holding);
	}
	if (r == 0)
		r = find_any(disk);
	if (r < 0)
		return r;
	return unlock_refuse_pending(disk);
}

int unlock_find_added(struct disk *disk)
{
	const struct added_key key = { { opens, disk, 0 },
				       &disk->changes->leeway,
				       disk->spec->new_keyslot,
				       disk->authorising,
				       disk->consent.has_priority };
	struct holding holding;
	int r = resume_add_key(&disk->journal, &disk->found, &key, &holding);

	if (r < 0)
		return r;
	if (key.number >= header_number_count(&disk->found))
		return fail(-ENODEV, "LUKS1 has only the keyslots 0 to %d", LUKS1_KEYSLOTS - 1);
	if (!holding.opened && header_is_taken(&disk->found, key.number))
		return fail_without("--new-key-slot", -ENODEV,
				    "keyslot %d is in use; choose another --new-key-slot",
				    key.number);
	change_hold(disk, disk->changes, holding);
	return 0;
}
