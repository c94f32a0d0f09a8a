// SPDX-License-Identifier: GPL-2.0-or-later
#include "write/write.h"

#include "base/activity.h"
#include "base/interrupt.h"
#include "luks/writer.h"
#include "plan/audits.h"
#include "plan/rehearse.h"
#include "plan/resume.h"
#include "plan/volumes.h"
#include "write/header.h"

static int check_signal(void)
{
	if (interrupt_is_pending())
		return fail(-EINTR, "the write was stopped by a signal");
	return 0;
}

static int restore(struct disk *disk)
{
	int r = header_restore(&disk->volume.device, disk->restore_from.text);

	disk->was_restored = r == 0;
	return r;
}

/*
 * A trial counts only if the volume has stayed open since, and the key was not read again.
 * Otherwise the old keyslot is opened once more, which also gives the volume key.
 */
static int prove_old(struct disk *disk, const struct change *change, struct write_job *job)
{
	struct volume *volume = &disk->volume;
	const struct keyslot *old = own_reference(&change->own, volume_header(volume));
	int r;

	job->proved = change->key->given ? volume->opened & change->own.opened : 0;
	if (!old || job->proved & 1U << old->number)
		return 0;
	activity_begin(label_printf("opening keyslot %d", old->number).text, job->old_ms);
	r = volume_unlock(volume, old, job->old_key, &job->measured_ms);
	if (r == 0)
		return fail(-EPERM, "the key of keyslot %d no longer opens it", old->number);
	if (r > 0)
		job->proved |= 1U << old->number;
	return MIN(r, 0);
}

static int write_keyslot(struct disk *disk, struct change *change, struct write_job *job)
{
	CLEANUP(secret_free) struct secret buffer = { 0 };
	int r;

	job->key = job->old_key = key_bytes(change->key, &buffer);
	if (!job->key)
		return -EINVAL;
	if (change->ended)
		job->old_key = &change->ended->given->secret;
	job->old_ms = job->measured_ms = disk->keys.ms[MAX(change->old.number, 0)];
	job->new_ms = change->result.predicted_ms;
	r = prove_old(disk, change, job);
	if (r == 0)
		r = writer_finish(&disk->volume, job);
	if (r < 0)
		return r;
	change->effect.number = job->journal.new.number;
	change->measured_ms = job->measured_ms;
	change->was_written = true;
	change->was_resumed = change->own.resumed && resume_is_same_request(disk, &job->journal);
	return 0;
}

static int write_change(struct disk *disk, struct change *change)
{
	struct header header = *volume_header(&disk->volume);
	struct write_job job = { 0 };
	struct question unasked;
	int r = rehearse(disk, change, &header, &job.journal, &unasked);

	if (r < 0)
		return r;
	if (change->operation == OPERATION_REMOVE_KEY)
		return writer_remove(&disk->volume, disk->consent.keyslot, disk->authorising);
	return write_keyslot(disk, change, &job);
}

static int say_how_to_finish(const struct disk *disk, const struct change *change, int r)
{
	int number = change->own.number;

	if (r == -EINTR)
		return fail_and(r, "kdfcal has lost no key. Run the same command again to finish.");
	r = fail_and(r, "kdfcal has lost no key. Run the same command again to finish, once the "
			"cause is gone.");
	if (change_replaced(change) && disk->boot.volume.pinned & 1U << number)
		return fail_and(r,
				"Do not reboot before that: the boot tries only keyslot %d, which "
				"may be empty now.",
				number);
	return r;
}

static int write_changes(struct disk *disk)
{
	FOR_EACH_CHANGE (change, disk) {
		int r;

		if (!change->effect.writes)
			continue;
		r = check_signal();
		if (r == 0)
			r = write_change(disk, change);
		if (r < 0)
			return say_how_to_finish(disk, change, r);
	}
	return 0;
}

static int write_all(struct disk *disk)
{
	int r;

	interrupt_defer("stopping as soon as it is safe.");
	if (check_signal() < 0)
		return fail_and(-EINTR, "Run the same command again to finish.");
	r = disk_open_to_write(disk, restore);
	if (r == 0 && *disk->backup.text)
		r = header_back_up(disk);
	if (r == 0 && disk_converts(disk))
		r = check_signal();
	if (r == 0 && disk_converts(disk))
		r = header_convert(disk);
	if (r == 0)
		r = write_changes(disk);
	activity_end();
	return r;
}

/* What is reported is what the device holds now. */
static int audit_outcome(struct disk *disk)
{
	int r = disk_reread(disk);

	FOR_EACH_CHANGE (change, disk) {
		if (change->was_written || (change->effect.number < 0 && !disk->failure.code))
			continue;
		change->as_random &= !change->effect.writes;
		/* A keyslot that was to go may have gone, and its number be another's by now. */
		if (change->effect.number >= 0 || !disk_change(disk, AFTER, change->old.number))
			change->effect.number = change->old.number;
	}
	if (r < 0)
		return r;
	return audits_after(disk, volume_header(&disk->volume));
}

void write_disk(struct disk *disk)
{
	failure_keep(&disk->failure, write_all(disk));
	if (disk->spec->goal.rules.audits_all)
		failure_keep(&disk->failure, audit_outcome(disk));
}
