// SPDX-License-Identifier: GPL-2.0-or-later
#include "enroll/unlock.h"

static int try_keyslot(struct job *job, const struct keyslot *keyslot)
{
	struct key_test test = job_key_test(job);
	int r = test.opens(test.context, keyslot);

	if (r > 0)
		job->holding = holding_of(job_header(job), keyslot);
	return r;
}

/* A keyslot too large for this machine is passed over, and is the failure if no other opens. */
static int try_in_order(struct job *job)
{
	const struct keyslot *keyslots[1 + KEYSLOTS_MAX];
	const struct keyslot *pinned =
		header_keyslot(job_header(job), boot_pinned_keyslot(&job->boot));
	size_t count = header_order_tried(job_header(job), keyslots + 1);
	struct line too_large = { "" };

	/* If two keyslots take the passphrase, the one that the boot tries is meant. */
	keyslots[0] = pinned;
	for (size_t i = pinned && pinned->bound ? 0 : 1; i <= count; i++) {
		int r = try_keyslot(job, keyslots[i]);

		if (r == -ENOMEM)
			too_large = line_printf("%s", failure_message());
		else if (r != 0)
			return r;
	}
	return *too_large.text ? fail(-ENOMEM, "%s", too_large.text) : 0;
}

static int refuse_unbound(int number)
{
	return fail(-ENODEV,
		    "keyslot %d is unbound: its key is not the volume's. Use another keyslot.",
		    number);
}

static int find_by_passphrase(struct job *job)
{
	const struct header *header = job_header(job);
	bool any_ignored = false;
	int r = try_in_order(job);

	if (r != 0)
		return MIN(r, 0);
	for (size_t i = 0; i < header->keyslot_count; i++) {
		const struct keyslot *keyslot = &header->keyslots[i];

		r = keyslot->bound ? 0 : try_keyslot(job, keyslot);
		if (r > 0 || r == -EIO)
			return r > 0 ? refuse_unbound(keyslot->number) : r;
		any_ignored |= keyslot->bound && keyslot->priority == PRIORITY_IGNORE;
	}
	return fail(-EPERM, "the passphrase opens no keyslot of %s%s", job_path(job),
		    any_ignored ? "; those with the priority 'ignore' need --key-slot" : "");
}

static int read_passphrase(struct job *job, enum passphrase_kind kind)
{
	return job->dialog->passphrase(job->dialog->context, kind, &job->volume.passphrase);
}

static int refuse_pending(const struct job *job, const struct keyslot *const found[ROLES])
{
	struct line numbers = { "" };

	for (enum role role = 0; role < ROLES; role++)
		if (found[role])
			line_append(&numbers, "%s%d", *numbers.text ? ", " : "",
				    found[role]->number);
	return fail(-ENODEV,
		    "an interrupted retune of keyslot %d has to be finished first: run\n"
		    "'kdfcal retune' on %s with the passphrase that it was started with.\n"
		    "Its keyslots (%s) may still open with that one. If that passphrase has\n"
		    "been replaced since, remove them with 'cryptsetup luksKillSlot'. To give up\n"
		    "the retune, use 'cryptsetup token remove --token-id %d'.",
		    job->stored.new.number, job_path(job), numbers.text, job->stored.token);
}

/* A token must not lead --key-slot to another keyslot, or borrow its consent for one. */
static int check_named(struct job *job)
{
	const struct holding *holding = &job->holding;
	const struct keyslot *named = header_keyslot(job_header(job), job->spec.keyslot);
	struct key_test test = job_key_test(job);
	int number = job->spec.keyslot, r = 0;

	job->spec.consent.keyslot = number == holding->number;
	if (number < 0 || (named && (named == holding->numbered || named == holding->spare)))
		return 0;
	/* Somebody else's key may have taken the number while it was free. */
	if (named)
		r = number == holding->number ? test.opens(test.context, named) : 1;
	if (r <= 0)
		return r;
	return fail(-ENODEV,
		    "token %d holds an interrupted retune, and keyslot %d is no part of it.\n"
		    "Finish that without --key-slot, or give it up with 'cryptsetup token remove "
		    "--token-id %d'.",
		    job->stored.token, number, job->stored.token);
}

static int unlock_pending(struct job *job, enum passphrase_kind kind,
			  const struct keyslot *const found[ROLES])
{
	const struct plan *stored = &job->stored;
	struct key_test test = job_key_test(job);
	int number = job->spec.keyslot, r;

	if (kind != PASSPHRASE_ONLY ||
	    (number >= 0 && number != stored->old.number && number != stored->spare.number &&
	     number != stored->new.number))
		return refuse_pending(job, found);
	r = read_passphrase(job, kind);
	if (r == 0)
		r = resume_retune(stored, job_header(job), &test, &job->holding);
	if (r != 0)
		return r < 0 ? r : check_named(job);
	r = find_by_passphrase(job);
	return r < 0 ? r : refuse_pending(job, found);
}

int unlock(struct job *job, enum passphrase_kind kind)
{
	const struct keyslot *found[ROLES], *named;
	int number = job->spec.keyslot, r;

	if (job->stored.is_retune && steps_locate(&job->stored, job_header(job), found))
		return unlock_pending(job, kind, found);
	named = header_keyslot(job_header(job), number);
	if (number >= 0 && !named)
		return fail(-ENODEV, "keyslot %d of %s is not in use", number, job_path(job));
	if (named && !named->bound)
		return refuse_unbound(number);
	r = read_passphrase(job, kind);
	if (r < 0 || !named)
		return r < 0 ? r : find_by_passphrase(job);
	r = try_keyslot(job, named);
	return r == 0 ? fail(-EPERM, "the passphrase does not open keyslot %d", number) : MIN(r, 0);
}
