// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/journal.h"
#include "luks/volume.h"

struct write_job {
	struct journal journal;
	const struct secret *key;
	const struct secret *old_key; /* of the journal's old keyslot */
	uint32_t proved; /* a bit for each keyslot that has opened with its key, under the lock */
	double old_ms, new_ms; /* that a derivation at each cost is expected to take, or NAN */
	double measured_ms;    /* of the latest keyslot that the writer has opened */
};

/*
 * Carries out a journal with the volume's key. A keyslot is destroyed only if the journal names its
 * salt, and another has opened from a fresh copy of the header since the volume was locked.
 *
 * On success, the journal's `new` is the finished keyslot, and its token is gone. After a deferred
 * signal it fails with -EINTR where it is safe to stop, which may be only at the end.
 */
int writer_finish(struct volume *volume, struct write_job *job);

/* Removes a keyslot, and what a crash has left of it. The survivor has to open first. */
int writer_remove(struct volume *volume, int number, int survivor);
