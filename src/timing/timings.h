// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "system/boot.h"
#include "timing/grub_speed.h"
#include "timing/profiles.h"
#include "timing/this_machine.h"
#include "timing/unlock_kdfs.h"

/* Whose unlock time is wanted. A number that is 0 sets no limit and no factor. */
struct timing_spec {
	enum opener_kind opener;
	const struct system *system;    /* whose GRUB is meant, where no volume tells */
	const struct volume_boot *boot; /* of the volume, or NULL */
	struct texts profiles;          /* none for this machine */
	uint64_t unlock_memory_kib;
	double slowdown;
	double max_time_ms;
	bool derived_here; /* a keyslot is written here, whichever machine it is for */
	bool must_boot;    /* the memory has to stay within the opener's own ceiling */
	bool verbose;
};

/* The times of that unlock. It must stay where it is once it is open. */
struct timings {
	struct timing_spec spec;
	double given_slowdown;  /* which does not apply to Linux after GRUB */
	struct machine machine; /* this one */
	struct timed_machine source;
	struct this_machine here;
	struct profiles profiles;
	struct unlock_kdfs kdfs;
	struct grub_speed grub;
	struct model_list used; /* before the slowdown */
	struct model digest;    /* without a KDF until timings_complete_profile() */
};

int timings_open(const struct timing_spec *spec, struct timings *out);
void timings_close(struct timings *timings);

/* For the search: the source's times with the slowdown, and its memory with the limits. */
struct timing_source timings_source(struct timings *timings);

int timings_model(struct timings *timings, const struct cell *cell, struct model *out);

/* A larger size that fits now and at boot, and is stronger in the same wait. Nothing is measured.
 */
struct stronger timings_find_stronger(struct timings *timings, const struct result *result);

/* The code that the opener runs for such a keyslot. `hash` is PBKDF2's, and may be any. */
int timings_unlock_kdf(struct timings *timings, enum kdf_family family, const char *hash,
		       const struct kdf **out);

/* That of the system, if the times are this machine's and that has another. Otherwise "". */
const char *timings_foreign_architecture(const struct timings *timings);

/* Not that of such a system, unless it is told. `has_ceiling` is for a policy's max-mem. */
bool timings_know_memory(const struct timings *timings, bool has_ceiling);

/* Refuses to pick a size without that knowledge. */
int timings_check_size(const struct timings *timings, const struct cell *cell, bool has_ceiling);

/* Applies --unlock-mem, unless that is 0. */
void timings_limit_memory(uint64_t unlock_memory_kib, struct memory_room *room);

/* The memory that the opener can give a KDF at boot. */
struct memory_room timings_boot_room(const struct timings *timings, enum opener_kind opener);

/* The most memory that kdfcal may pick, and what sets that. */
struct size_limit {
	uint64_t kib;
	const char *name;
};

void size_limit_lower(struct size_limit *limit, uint64_t kib, const char *name);

/* Lowers it to what everything that opens the volume can spare. */
void timings_spare_memory(const struct timings *timings, struct size_limit *limit);

/* Lowers it to the volume's share, if its boot may open several at once. */
void timings_share_memory(const struct timings *timings, struct size_limit *limit);

/* Whether an unlock here and now shows the time that is being predicted. */
bool timings_are_of_this_machine(const struct timings *timings);

/* Refuses --verify if the times are those of another machine. */
int timings_check_verifiable(const struct timings *timings);

/* What has slowed any of the runs so far. A speed that only varies is not counted. */
unsigned int timings_disturbance(const struct timings *timings);

/* If keyslots were timed, also times the usual digest, which a saved profile needs for them. */
void timings_complete_profile(struct timings *timings);

/* The GRUB that the times are for. */
const struct grub_build *timings_grub_build(const struct timings *timings);

/* What is left of Linux's room for a keyslot, where another of this size is tried too. */
struct memory_room timings_room_beside(const struct volume_boot *boot, struct memory_room room,
				       uint64_t other_kib);

/* Whether kdump may open the volume, and has too little memory for the keyslot. */
bool timings_kdump_fails(const struct volume_boot *boot, const struct keyslot *keyslot);
