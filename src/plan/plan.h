// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "audit/audit.h"
#include "luks/volume.h"
#include "plan/resume.h"
#include "plan/spec.h"

/* A plan is a list of changes, by volume. Nothing in this folder writes. */

/* What is known of the key of a change. */
struct key {
	enum {
		KEY_MISSING,
		KEY_HELD, /* by the open volume */
		KEY_GIVEN,
		KEY_OF_BOOT,
	} origin;
	size_t index;                /* among the given keys */
	const struct key_file *file; /* of the boot */
	const char *path;            /* of its file, or NULL */
	size_t length;
	double most_bits; /* which no output may show */
	enum key_reach reach;
	bool looks_random, is_binary;
	bool is_text;       /* a person could type it */
	bool is_unattended; /* the boot has it, and nobody types it */
};

enum operation {
	OPERATION_RETUNE,
	OPERATION_ADD_KEY,
	OPERATION_CHANGE_KEY,
	OPERATION_REMOVE_KEY, /* it holds no keyslot, and removes the one that the user has named */
};

enum priority_source {
	PRIORITY_OF_KEYSLOT,
	PRIORITY_OF_JOURNAL,
	PRIORITY_OF_ORDER,
	PRIORITY_OF_USER,
};

/* What the rehearsal of a change has shown. */
struct effect {
	bool writes;        /* anything at all */
	bool derives;       /* the key gets a new keyslot */
	bool needs_room;    /* a keyslot is added before any is removed */
	bool leaves_pbkdf2; /* the key loses such a keyslot, and is left with Argon2 */
	uint32_t removed;   /* a bit for each keyslot that goes */
	int spare;          /* the keyslot that stands in meanwhile, or -1 */
	int number;         /* of the key's keyslot afterwards; -1 if another change removes it */
};

/* One keyslot's step. An upgrade has one for each keyslot, and many of those write nothing. */
struct change {
	/* Whose it is. */
	enum operation operation;
	struct key key;
	struct failure untried; /* why keys could not be tried on its keyslot */
	struct holding holding;
	struct keyslot old;    /* the holding's reference; its number is -1 if there is none */
	bool takes_passphrase; /* no token or mark says that its key is random */
	bool has_other_key;    /* `old` does, so it cannot stay whatever its cost */
	bool had_random_key;   /* and that one could afford a low cost */

	/* What choose.c and order.c give it. */
	const struct opener *opener;
	struct keyslot_cost cost;
	enum priority priority;
	enum priority_source priority_source;
	bool as_random; /* the user vouches for that */
	bool is_by_policy;
	bool spare_has_old_cost;
	struct result result;      /* of the calibration; without a KDF if there was none */
	struct leeway leeway;      /* around that */
	struct line remark;        /* sentences on why it does not get what was asked for, or "" */
	const char *remark_option; /* that would end that, or NULL */
	struct failure refusal;    /* that keeps it as it is */
	size_t place;              /* in the order tried now */

	struct effect effect;
	const char *action; /* once it has been written */
	double measured_ms;
};

/* One volume's part of a plan. */
struct disk {
	struct plan *plan;
	const struct write_spec *spec; /* the plan's */
	struct volume_boot boot;
	struct consent consent; /* with the answers about this volume */
	struct openers openers;
	struct volume volume; /* open only while it is worked on, since there may be a thousand */
	bool absent;
	struct failure failure;
	bool failure_was_said;

	struct header found;    /* on the device, or in the backup that has to be restored */
	struct journal journal; /* as that header has it, and so not to be trusted */
	int authorising;        /* the keyslot whose key allows an added or a removed one, or -1 */
	struct key authorising_key;   /* unless a token has supplied that */
	bool key_has_line_end;        /* the passphrase failed only for that */
	struct known_keys boots_keys; /* only an upgrade and a removal look for these */
	struct change *changes;       /* in the order of the writes */
	size_t change_count;
	struct audited_device now, after;

	struct header converted; /* its version is 0 unless that is planned */
	enum obstacle obstacle;
	struct line obstacle_text; /* a clause */
	struct failure no_room;    /* for a spare keyslot */
	struct line backup, restore_from;
	bool holds_backup_directory;
	bool was_restored, was_converted, has_backup;

	double share_ms; /* of a total target, or 0 */
	bool share_is_final;
};

struct plan {
	const struct write_spec *spec;
	struct timings timings; /* which serve all volumes, so that no size is measured twice */
	struct disk *disks;
	size_t disk_count;
	struct failure gap; /* why the system may have more volumes */
	struct given_key {
		struct secret secret;
		const char *path; /* or NULL if it was typed */
		bool opens_any;
		bool has_line_end; /* without which it would */
	} * keys;
	size_t key_count;
	double writing_ms; /* plan_writing_ms() as it was confirmed */
	bool is_confirmed;
};

#define FOR_EACH_DISK(item, plan) FOR_EACH (item, (plan)->disks, (plan)->disk_count)
#define FOR_EACH_CHANGE(item, disk) FOR_EACH (item, (disk)->changes, (disk)->change_count)

/* `out` starts zeroed, must stay where it is, and is to be freed also after a failure. */
int plan_begin(const struct write_spec *spec, struct plan *out);
void plan_free(struct plan *plan);

/* About how long the writes will take, or NAN. */
double plan_writing_ms(const struct plan *plan);

/* Whether a mark or the keyslot's number suggests a random key. Neither is proof. */
bool keyslot_is_presumed_random(const struct disk *disk, const struct keyslot *keyslot);

static inline bool key_belies_mark(const struct disk *disk, const struct key *key,
				   const struct keyslot *keyslot)
{
	return keyslot_is_presumed_random(disk, keyslot) && !key->looks_random;
}

struct key key_describe(const struct disk *disk, const struct secret *secret);

static inline bool key_is_known(const struct key *key)
{
	return key->origin >= KEY_HELD;
}

/* A guess never picks a key to weaken, so other text needs a retune that names it. */
static inline bool key_passes_for_random(const struct key *key)
{
	return key->looks_random && (key->is_binary || key->origin == KEY_OF_BOOT);
}

/* Makes it a change that leaves those keyslots as they are. */
void change_hold(const struct disk *disk, struct change *change, struct holding holding);

/* The keyslot that the change replaces, or NULL for an added or a removed key. */
static inline const struct keyslot *change_replaced(const struct change *change)
{
	if (change->operation == OPERATION_ADD_KEY || change->operation == OPERATION_REMOVE_KEY)
		return NULL;
	return &change->old;
}

static inline bool disk_removes(const struct disk *disk)
{
	return disk->change_count && disk->changes->operation == OPERATION_REMOVE_KEY;
}

static inline const char *disk_path(const struct disk *disk)
{
	return disk->boot.location.path.text;
}

static inline bool disk_is_usable(const struct disk *disk)
{
	return !disk->failure.code && !disk->absent;
}

static inline bool disk_converts(const struct disk *disk)
{
	return disk->converted.version;
}

/* The header that the first change meets. */
static inline const struct header *disk_start(const struct disk *disk)
{
	return disk_converts(disk) ? &disk->converted : &disk->found;
}

/* The audit of what the plan leaves, or has left. */
static inline const struct audited_device *disk_after(const struct disk *disk)
{
	return disk->after.header.version ? &disk->after : &disk->now;
}

bool disk_writes_keyslots(const struct disk *disk);

static inline bool disk_writes(const struct disk *disk)
{
	return disk_is_usable(disk) && (*disk->restore_from.text || disk_writes_keyslots(disk));
}

/* Whether the boot gets a key from a file, a device or a script, and its keyslot is not known. */
bool disk_has_unseen_key(const struct disk *disk);

enum moment {
	NOW,
	AFTER,
};

/* The change of the keyslot that has this number at that moment, or NULL. */
struct change *disk_change(const struct disk *disk, enum moment moment, int number);

/* Gives up all of the volume's changes. */
void disk_leave_as_found(struct disk *disk);

/* Whether the keyslot is weak afterwards, or outside the policy. */
bool change_remains_weak(const struct disk *disk, const struct change *change);
bool change_remains_outside(const struct disk *disk, const struct change *change);

/* A bit for each keyslot that is tried before the change's own in `after`, and is not so now. */
uint32_t change_overtakers(const struct disk *disk, const struct change *change,
			   const struct header *after);
