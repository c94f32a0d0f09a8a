// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "kdf/registry.h"
#include "timing/timings.h"

#define CELLS_MAX 1000
/* LUKS takes no fewer iterations, and nobody waits for as many passes. */
#define PBKDF2_ITERATIONS_MIN 1000
#define DEFAULT_TARGET_MS 2000
#define DEFAULT_TOLERANCE 0.1
#define DEFAULT_KEY_BITS 512
/* The published minimum at the four passes that LUKS2 has at least. */
#define AUTO_MEMORY_FLOOR_KIB (9 * KIB_PER_MIB)

/* What will be done with the cost. */
struct cost_use {
	struct label name;     /* for messages: "retune", "--format args" */
	bool relied_on;        /* a program or a write takes exactly one cost */
	bool in_keyslot;       /* LUKS2 must be able to store it */
	bool in_volume;        /* of a volume that exists, which sets the key size */
	bool in_login_defs;    /* it is for login passwords */
	bool lacks_hash;       /* its reader cannot be told PBKDF2's hash */
	bool lacks_threads;    /* its reader asks libcryptsetup for four */
	unsigned int key_bits; /* that its reader derives, or 0 for the default */
};

/* The costs that are wanted. What is left to the defaults is NULL, an empty list or 0. */
struct cost_spec {
	const char *kdfs, *libraries; /* names, separated by commas */
	struct list memory_kib, m_cost, target_ms, t_cost, threads;
	uint64_t key_bits, min_memory_kib;
	enum rounding rounding;
	double tolerance; /* a fraction of the target */
	bool allow_slower, allow_disturbed, verify;
	bool auto_memory; /* the most that meets the target and can be spared at boot */
	uint64_t auto_least_kib, auto_most_kib; /* a policy's range for that */
	uint64_t portable_kib;    /* the most that kdfcal picks for a disk that may move, or 0 */
	const char *pbkdf2_hash;  /* the KDF is PBKDF2 with this hash, which may be any */
	bool memory_follows_time; /* a default size gives way to a default target too */
	struct cost_use use;
};

/* The cells that a spec asks for: by KDF, then memory, then target. Making one runs nothing. */
struct request {
	struct kdf_selection selection;
	struct cell *cells;
	size_t cell_count;
	size_t cells_per_shape;
};

/* The first step. A black box among the KDFs has to be explored before the second. */
int request_select_kdfs(const struct cost_spec *spec, struct timings *timings, struct request *out);

/* The second step: applies the defaults, and refuses what is beyond a KDF's limits. */
int request_add_cells(const struct cost_spec *spec, const struct timings *timings,
		      struct request *request);

void request_free(struct request *request);

static inline bool request_names_memory(const struct cost_spec *cost)
{
	return cost->memory_kib.count || cost->m_cost.count;
}

/* Whether the cost that was given makes sense only for Argon2. */
bool request_is_for_argon2(const struct cost_spec *cost);

/* Refuses sizes that contradict each other, or that none of the KDFs would use. */
int request_check_memory(const struct cost_spec *spec, const struct kdf *kdfs, size_t count);

/* Replaces the machine's default in `threads` with what the spec and its use call for. */
int request_choose_threads(const struct cost_spec *spec, const struct timings *timings,
			   const struct kdf *kdf, bool in_list, uint32_t *threads);
