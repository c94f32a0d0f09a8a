// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "audit/audit.h"
#include "keys/trials.h"
#include "luks/steps.h"
#include "plan/spec.h"

/* A plan is a list of changes, by volume. Nothing in this folder writes. */

#define GIVEN_KEYS_MAX 100

enum operation {
	OPERATION_RETUNE,
	OPERATION_ADD_KEY,
	OPERATION_CHANGE_KEY,
	OPERATION_REMOVE_KEY, /* of the keyslot that the user has named */
};

enum priority_source {
	PRIORITY_OF_KEYSLOT,
	PRIORITY_OF_JOURNAL,
	PRIORITY_OF_ORDER,
	PRIORITY_OF_USER,
};

/* The keyslots that a key has, wherever an interrupted write has left them. */
struct own_keyslots {
	int keyslot; /* the old or the new one; -1 between the two, and before a key is added */
	int spare;   /* or -1 */
	uint32_t interim; /* a bit for that keyslot of the journal, if any */
	uint32_t opened;  /* a bit for each of these that opens */
	int number;       /* that the key is to have */
	enum priority priority;
	bool resumed;
	bool lost_old;       /* so only the journal knows its priority and its tokens */
	bool doubts_ignore;  /* that is the journal's priority, and no write could have left it */
	uint32_t doubtful;   /* a bit for each keyslot of the journal that stays as it is */
	bool doubtful_opens; /* with an added key, which is asked for at another cost now */
};

#define NO_KEYSLOTS ((struct own_keyslots){ .keyslot = -1, .spare = -1 })

/* What the rehearsal of a change has shown. */
struct effect {
	bool writes;        /* anything at all */
	bool derives;       /* the key gets a new keyslot */
	bool leaves_pbkdf2; /* the key loses such a keyslot, and is left with Argon2 */
	uint32_t removed;   /* a bit for each keyslot that goes */
	int extra_keyslots; /* the most that the header has more, for a time */
	int spare;          /* the keyslot that stands in meanwhile, or -1 */
	int number;         /* of the key's keyslot afterwards; -1 if another change removes it */
};

/* One keyslot's step. An upgrade has one for each keyslot, and many of those write nothing. */
struct change {
	/* Whose it is. */
	enum operation operation;
	struct key *key;         /* of the keyslot afterwards; NULL if unknown, or for a removal */
	const struct key *ended; /* the one that it has now, if that is another; or NULL */
	struct own_keyslots own;
	struct keyslot old; /* own_reference(); its number is -1 if there is none */

	/* What choose.c and order.c give it. */
	const struct opener *opener;
	struct keyslot_cost cost;
	enum priority priority;
	enum priority_source priority_source;
	bool as_random; /* the user vouches for that */
	bool is_by_policy;
	bool spare_has_old_cost;
	struct result result;      /* of the calibration; without a KDF if there was none */
	struct margin margin;      /* around that */
	struct line remark;        /* sentences on why it does not get what was asked for, or "" */
	const char *remark_option; /* that would end that, or NULL */
	struct failure refusal;    /* that keeps it as it is */
	size_t place;              /* in the order tried now */

	struct effect effect;
	bool was_written;
	bool was_resumed; /* and that only finished what the same request had begun */
	double measured_ms;
};

/* One volume's part of a plan. */
struct disk {
	struct plan *plan;
	const struct write_spec *spec; /* the plan's */
	struct file_id header_id;
	struct volume_boot boot;
	struct consent consent; /* with the answers about this volume */
	struct openers openers;
	struct volume volume; /* only one is open at a time, since there may be a thousand */
	bool absent;
	bool is_left_out; /* a volume of the system that is at most looked at */
	struct failure failure;
	bool failure_was_said;

	struct header found;    /* on the device, or in the backup that has to be restored */
	struct journal journal; /* as that header has it, and so not to be trusted */
	struct keys keys;
	int authorising;        /* the keyslot whose key allows an added or a removed one, or -1 */
	struct change *changes; /* in the order of the writes */
	size_t change_count;
	struct audited_device now, after;

	struct header converted; /* its version is 0 unless that is planned */
	enum obstacle obstacle;
	struct line obstacle_text; /* a clause */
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
	struct disk *open;  /* the one whose volume is open, or NULL */
	struct given_key given[GIVEN_KEYS_MAX];
	size_t given_count;
	const struct given_key *old_key; /* the one of those that is to end, or NULL */
	struct failure unused_keys; /* where one of those opens nothing: the failure at the end */
	double writing_ms;          /* plan_writing_ms() as it was confirmed */
	bool is_confirmed;
};

#define FOR_EACH_DISK(item, plan) FOR_EACH (item, (plan)->disks, (plan)->disk_count)
#define FOR_EACH_CHANGE(item, disk) FOR_EACH (item, (disk)->changes, (disk)->change_count)

/* `out` starts zeroed, must stay where it is, and is to be freed also after a failure. */
int plan_begin(const struct write_spec *spec, struct plan *out);
void plan_free(struct plan *plan);

/* Makes the volume's failure the latest, with its name where there are several. */
int disk_raise_failure(const struct disk *disk);

/* The same for the first failure of a volume that is not left out; or 0. */
int plan_failure(const struct plan *plan);

/* How many volumes it writes to. */
size_t plan_write_count(const struct plan *plan);

/* About how long the writes will take, or NAN. */
double plan_writing_ms(const struct plan *plan);

static inline const char *plan_offer_weaker(const struct plan *plan, const char *offer)
{
	return goal_offer_weaker(&plan->spec->goal, &plan->timings, offer);
}

/* For a keyslot that no write has touched. */
struct own_keyslots own_keyslot(const struct keyslot *keyslot);

/* The keyslot that the cipher, the hash and the cost to compare with come from; or NULL. */
const struct keyslot *own_reference(const struct own_keyslots *own, const struct header *header);

/* Adds a change that leaves those keyslots as they are. NULL without memory. */
struct change *disk_add_change(struct disk *disk, enum operation operation, struct key *key,
			       struct own_keyslots own);

void change_take_keyslots(const struct disk *disk, struct change *change, struct own_keyslots own);

/* Takes back all that was chosen for it. */
void change_reset(const struct disk *disk, struct change *change);

/* Whether a person may have chosen the key. A mark counts only for one that looks random. */
bool keyslot_takes_passphrase(const struct disk *disk, const struct keyslot *keyslot,
			      const struct key *key);

static inline bool change_takes_passphrase(const struct disk *disk, const struct change *change)
{
	return keyslot_takes_passphrase(disk, &change->old, change->key);
}

static inline bool change_is_unattended(const struct change *change)
{
	return change->key && change->key->is_unattended;
}

static inline bool change_is_untried(const struct disk *disk, const struct change *change)
{
	return change->old.number >= 0 && keys_untried(&disk->keys) & 1U << change->old.number;
}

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
	return !disk->failure.code && !disk->absent && !disk->is_left_out;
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

/* A bit for each keyslot of an interrupted retune or change-key. */
static inline uint32_t disk_pending(const struct disk *disk)
{
	return steps_pending(&disk->journal, &disk->found);
}

/* `harm` is what depends on the answer, as a sentence. */
static inline struct question question_about_grub(const struct disk *disk, struct line harm)
{
	return (struct question){
		QUESTION_GRUB, line_printf("%s GRUB opens a volume if /boot is on it.", harm.text),
		line_printf("Does GRUB open %s?", disk_path(disk))
	};
}

bool disk_writes_keyslots(const struct disk *disk);

static inline bool disk_writes(const struct disk *disk)
{
	return disk_is_usable(disk) && (*disk->restore_from.text || disk_writes_keyslots(disk));
}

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
