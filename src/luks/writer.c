// SPDX-License-Identifier: GPL-2.0-or-later
#include "luks/writer.h"

#include "base/activity.h"
#include "base/interrupt.h"
#include "luks/edit.h"
#include "luks/steps.h"

struct writer {
	struct volume *volume;
	struct write_job *job;
	struct journal *journal;
	struct label just_written; /* the salt of the latest keyslot that this run wrote */
	bool done;
};

static void announce(const struct writer *writer, const char *verb, int number,
		     const struct keyslot_cost *cost)
{
	bool is_new = keyslot_same_cost(cost, &writer->journal->new.kdf);

	activity_begin(label_printf("%s keyslot %d", verb, number).text,
		       fmax(is_new ? writer->job->new_ms : writer->job->old_ms, 0));
}

static bool is_proved(const struct writer *writer, const struct keyslot *keyslot)
{
	return writer->job->proved & 1U << keyslot->number;
}

/* Returns 1 if the keyslot opens, 0 if not, or a failure. */
static int prove(struct writer *writer, const struct keyslot *keyslot)
{
	struct write_job *job = writer->job;
	bool is_old = keyslot == steps_find(&writer->journal->old, volume_header(writer->volume));
	int r;

	if (is_proved(writer, keyslot))
		return 1;
	announce(writer, "opening", keyslot->number, &keyslot->kdf);
	r = volume_unlock(writer->volume, keyslot, is_old ? job->old_key : job->key,
			  &job->measured_ms);
	if (r > 0)
		job->proved |= 1U << keyslot->number;
	return r;
}

static int write_keyslot(struct writer *writer, const struct journal_step *step)
{
	struct volume *volume = writer->volume;
	struct journal_keyslot *entry = step->subject;
	struct new_keyslot wanted = { writer->journal, entry, &volume->volume_key, writer->job->key,
				      NULL };
	const struct keyslot *written;
	int r;

	if (step->action == ACTION_REPLACE)
		wanted.old_key = writer->job->old_key;
	writer->job->proved &= ~(1U << entry->number);
	announce(writer, "writing", entry->number, &entry->kdf);
	r = edit_write_keyslot(&volume->snapshot, &wanted);
	if (r < 0)
		return r;
	written = header_keyslot(volume_header(volume), entry->number);
	if (!written || !keyslot_same_cost(&written->kdf, &entry->kdf))
		return fail(-ENODEV,
			    "libcryptsetup did not give keyslot %d the cost that was asked",
			    entry->number);
	entry->salt = writer->just_written = written->salt;
	if (step->action == ACTION_REPLACE)
		writer->journal->has_interim = false;
	return 0;
}

/* Removes the step's survivor, which does not open, provided that the volume opens without it. */
static int discard(struct writer *writer, const struct journal_step *step)
{
	bool just_written = text_equal(step->survivor->salt.text, writer->just_written.text);
	int number = step->survivor->number;
	int r = just_written && !writer->journal->is_retune;

	if (step->fallback)
		r = prove(writer, step->fallback);
	if (r == 0)
		return fail(-EPERM,
			    "the passphrase does not open keyslot %d, so the write cannot go on",
			    number);
	if (r > 0)
		r = edit_destroy_keyslot(&writer->volume->snapshot, number);
	if (r == 0 && just_written)
		return fail(-ENODEV,
			    "keyslot %d did not open when read back, and was removed again; the "
			    "device may be losing writes",
			    number);
	return r;
}

static int take(struct writer *writer, const struct journal_step *step)
{
	struct snapshot *snapshot = &writer->volume->snapshot;
	int number = step->subject->number, token = writer->journal->token;

	switch (step->action) {
	case ACTION_ADD:
	case ACTION_REPLACE:
		return write_keyslot(writer, step);
	case ACTION_BIND:
		return edit_bind_token(snapshot, step->token, number);
	case ACTION_SET_PRIORITY:
		return edit_set_priority(snapshot, number, step->subject->priority);
	case ACTION_MARK:
		return edit_mark_random(snapshot, number);
	case ACTION_REMOVE:
		return edit_destroy_keyslot(snapshot, number);
	default:
		if (snapshot->header.stale_marks)
			return edit_remove_token(snapshot,
						 __builtin_ctz(snapshot->header.stale_marks));
		writer->done = true;
		if (token < 0)
			return 0;
		return edit_remove_token(snapshot, token);
	}
}

/* Does one thing: records the journal, opens a keyslot, or changes the header. */
static int advance(struct writer *writer)
{
	struct volume *volume = writer->volume;
	const struct header *header = volume_header(volume);
	struct journal *journal = writer->journal;
	struct journal_step step;
	bool verified, only_attributes_left;
	int r = steps_next(journal, header, &step);

	if (r < 0)
		return r;
	if (interrupt_is_pending() && step.can_wait && step.action != ACTION_FINISH)
		return fail(-EINTR, "the write was stopped by a signal");
	verified = !step.survivor || is_proved(writer, step.survivor);
	only_attributes_left = verified && steps_find(&journal->new, header) && !step.fallback &&
			       step.action != ACTION_REMOVE;
	if (!only_attributes_left && !journal_is_stored(journal, header))
		return edit_store_journal(&volume->snapshot, journal);
	if (verified)
		return take(writer, &step);
	r = prove(writer, step.survivor);
	if (r == 0)
		return discard(writer, &step);
	return MIN(r, 0);
}

int writer_finish(struct volume *volume, struct write_job *job)
{
	struct writer writer = { .volume = volume, .job = job, .journal = &job->journal };

	for (int i = 0; i < STEPS_MAX; i++) {
		int r = advance(&writer);

		if (r < 0 || writer.done)
			return r;
	}
	return fail(-ENODEV, "the header does not keep the changes that are made to it");
}

int writer_remove(struct volume *volume, int number, int survivor)
{
	const struct header *header = volume_header(volume);
	struct snapshot *snapshot = &volume->snapshot;
	int r = 0;

	if (number == survivor || !(volume->opened & 1U << survivor))
		return fail(-EPERM, "no other keyslot has opened, so keyslot %d stays", number);
	if (header_keyslot(header, number))
		r = edit_destroy_keyslot(snapshot, number);
	for (int i = 0; r == 0 && header->stale_marks && i < TOKENS_MAX; i++)
		r = edit_remove_token(snapshot, __builtin_ctz(header->stale_marks));
	if (r == 0 && header->damaged_copy)
		r = edit_repair(snapshot);
	if (r == 0 && (header->damaged_copy || header_keyslot(header, number)))
		return fail(-ENODEV, "the header does not keep the changes that are made to it");
	return r;
}
