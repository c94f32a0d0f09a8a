// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "audit/unlocker.h"

/* A header as an unlocker meets it. The header may be a device's, or a rehearsal of a write. */

struct estimate {
	double ms;           /* NAN if it is not known */
	bool scaled;         /* from other memory sizes, and so rougher */
	const char *profile; /* that decided it, or NULL */
};

struct keyslot_timer {
	int (*time)(void *context, const struct keyslot *keyslot, struct estimate *out);
	void *context;
};

struct audited_keyslot {
	struct keyslot keyslot;
	bool passphrase; /* its key may be a person's choice */
	bool tried;      /* with any key, rather than only by its number */
	bool fits;
	int blocker; /* the keyslot at which the search ends before it, or -1 */
	struct estimate own;
	double ahead_ms; /* spent on the keyslots that are tried first */
};

struct audited_device {
	const char *path;
	struct line error;    /* or "" */
	struct header header; /* its version is 0 if it could not be read */
	bool being_written;
	struct audited_keyslot keyslots[KEYSLOTS_MAX]; /* in the order tried, then the rest */
	size_t keyslot_count;
	struct finding *findings;
	size_t finding_count;
};

/* Sets the header, and finds the order of its keyslots and which of them open. Nothing is timed. */
void audit_survey(const struct header *header, const struct unlocker *unlocker,
		  struct audited_device *device);

/* The same for the header of the device at device->path. A failure is also put into `error`. */
int audit_read(const struct unlocker *unlocker, struct audited_device *device);

/* Goes on past a keyslot that cannot be timed. Returns the first failure, and sets `error`. */
int audit_time(const struct keyslot_timer *timer, struct audited_device *device);

void audited_device_free(struct audited_device *device);

/* NULL if there is none. */
const struct audited_keyslot *audit_keyslot(const struct audited_device *device, int number);

/* Whether its key opens the volume in a usual unlock. */
static inline bool audit_opens(const struct audited_keyslot *audited)
{
	return audited->tried && audited->fits && audited->blocker < 0;
}

static inline double audit_wait_ms(const struct audited_keyslot *audited)
{
	return audited->ahead_ms + audited->own.ms;
}

/* The wait until a wrong passphrase is refused, or NAN. */
double audit_wrong_passphrase_ms(const struct audited_device *device);

/* The waits of several devices in turn. They are NAN if no time is known. */
struct audit_totals {
	double least_ms, most_ms, wrong_passphrase_ms;
};

struct audit_totals audit_add_up(const struct audited_device *devices, size_t count);
