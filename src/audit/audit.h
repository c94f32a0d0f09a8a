// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "audit/findings.h"
#include "audit/openers.h"
#include "keys/table.h"
#include "timing/estimate.h"

/* A header as an opener meets it. The header may be a device's, or a rehearsal of a write. */

struct audited_keyslot {
	struct keyslot keyslot;
	bool passphrase; /* its key may be a person's choice */
	bool past_grub;  /* GRUB cannot be given its key, so it is for Linux alone */
	bool typed;      /* somebody may type its key at boot */
	bool key_file;   /* a key file of the boot's opens it */
	bool unattended; /* this opener gets its key from that file, or from a token */
	bool tried;      /* with any key, rather than only by its number */
	bool direct;     /* its token goes straight to it */
	bool fits;       /* in the opener's memory */
	bool pin_fits;   /* and so does the Argon2 of its PIN, if it has one */
	bool supported;  /* the opener has its KDF and its hashes */
	bool skipped;    /* the opener gives up on it at once, and goes on */
	int blocker;     /* the keyslot at which the search ends before it, or -1 */
	struct estimate own;
	double ahead_ms;    /* spent on the keyslots that are tried first, or on its PIN */
	double measured_ms; /* by a run at full cost in Linux here, or NAN */
};

/* The table's keys by the numbers of one header, which may be that of a rehearsal. */
struct key_map {
	const struct keys *table;
	const struct key *of[KEYSLOTS_MAX]; /* or NULL */
	uint32_t chosen; /* the key may be a person's choice, whatever a mark or a token says */
	uint32_t random; /* the user vouches for that */
};

/* The times that a policy file leaves a keyslot, beside the others of its volume. */
struct time_range {
	double least_ms, most_ms;
};

struct audited_device {
	const char *path;
	const struct volume_boot *boot;
	bool absent;            /* it is not there, and the boot can do without it */
	struct line error;      /* why it is not audited in full, or "" */
	struct failure untimed; /* for the first keyslot that has no time */
	struct header header;   /* its version is 0 if it could not be read */
	bool is_disturbed;      /* its times may be too long */
	bool is_verified;       /* its keyslots were run, as far as they could be */
	bool being_written;
	bool in_use; /* known only for LUKS1 */
	struct key_map keys;
	struct openers openers;
	struct opener opener; /* the keyslots below are as this one meets them */
	bool by_grub;
	struct audited_device *after_grub; /* the same keyslots as Linux meets them then, or NULL */
	struct audited_keyslot keyslots[KEYSLOTS_MAX]; /* in the order tried, then the rest */
	size_t keyslot_count;
	struct time_range allowed[KEYSLOTS_MAX]; /* by number */
	struct finding *findings;
	size_t finding_count;
};

#define FOR_EACH_AUDITED(item, device) FOR_EACH (item, (device)->keyslots, (device)->keyslot_count)

/* Sets the header, and finds the order of its keyslots and which of them open. Nothing is timed. */
void audit_survey(const struct header *header, const struct opener *opener,
		  struct audited_device *device);

/* Goes on past a keyslot that cannot be timed. Returns the first failure. */
int audit_time(const struct keyslot_timer *timer, struct audited_device *device);

void audited_device_free(struct audited_device *device);

/* NULL if there is none. */
const struct audited_keyslot *audit_keyslot(const struct audited_device *device, int number);

/* The boot's key file for a keyslot that has one. */
const struct key_file *audit_key_file(const struct audited_device *device, int number);

/* The same keyslot as Linux meets it, or NULL if only GRUB opens the volume. */
const struct audited_keyslot *audit_in_linux(const struct audited_device *device, int number);

/* The device as that opener meets it. */
const struct audited_device *audit_stage(const struct audited_device *device,
					 enum opener_kind opener);

/* A bit for the kind of each finding about that keyslot, but for those of the options. */
uint32_t audit_findings_about(const struct audited_device *device, int keyslot);

/* Its time, or else a guess from typical speeds, which tells slow keyslots from fast ones. */
double audit_rough_ms(const struct audited_keyslot *audited);

/* The largest KDF memory that its key meets: its own, or that of a keyslot tried before it. */
uint64_t audit_memory_on_the_way_kib(const struct audited_device *stage,
				     const struct audited_keyslot *audited);

static inline bool audit_honours_prefer(const struct audited_device *stage)
{
	return stage->header.version == 2 && stage->opener.rules->honours_prefer;
}

/* Whether its key opens the volume in a usual unlock. */
static inline bool audit_opens(const struct audited_keyslot *audited)
{
	return (audited->tried || audited->direct) && audited->fits && audited->pin_fits &&
	       audited->supported && audited->blocker < 0;
}

static inline double audit_wait_ms(const struct audited_keyslot *audited)
{
	return audited->ahead_ms + audited->own.ms;
}

/* What a try with another key costs. */
static inline double audit_attempt_ms(const struct audited_keyslot *audited)
{
	return audited->skipped ? 0 : audited->own.ms;
}
