// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/text.h"
#include "kdf/scale.h"

#define KDF_DATA_MAX 4096 /* bytes of password, salt or output */
#define KDF_THREADS_MAX 64
#define LUKS_THREADS_MAX 4

/* For a write, or a format for programs. */
#define DEFAULT_MEMORY_KIB KIB_PER_GIB

/* What cryptsetup itself needs beside the KDF's memory, with room to spare. */
#define UNLOCK_OVERHEAD_KIB (16 * KIB_PER_MIB)

/* What a volume formatted with forced costs has, and so what every libcryptsetup model includes. */
#define LEAST_DIGEST_ITERATIONS 1000

/* The memory that goes with a YESCRYPT_COST_FACTOR of login.defs. */
#define YESCRYPT_LOG2_KIB(factor) ((factor) + 9)

/* What starts the name of a KDF that is a PHS() library. */
#define PHS_PREFIX "phs:"

/* The three that LUKS2 stores come first, from the weakest to the strongest. */
enum kdf_family {
	KDF_PBKDF2,
	KDF_ARGON2I,
	KDF_ARGON2ID,
	KDF_ARGON2D,
	KDF_SCRYPT,
	KDF_YESCRYPT,
	KDF_BCRYPT,
	KDF_SHA512CRYPT,
	KDF_SHA512_CHAIN,
	KDF_PHS,
};

enum memory_cost {
	MEMORY_NONE,
	MEMORY_KIB,          /* m_cost is KiB */
	MEMORY_POWER_OF_TWO, /* m_cost is log2 of KiB */
	MEMORY_OPAQUE,       /* only measuring tells */
};

struct kdf_cost {
	uint64_t memory_kib; /* 0 without a memory cost */
	uint32_t m_cost;
	uint32_t t_cost;
	uint32_t threads;
	uint32_t output_length;
};

struct kdf_data {
	uint8_t password[KDF_DATA_MAX], salt[KDF_DATA_MAX], output[KDF_DATA_MAX];
	size_t password_length, salt_length;
	void *state; /* from prepare() to derive() */

	/* For published answers only: Argon2's further inputs, and a whole crypt(3) string. */
	uint8_t pepper[16], associated[16];
	size_t pepper_length, associated_length;
	const char *crypt_setting, *crypt_result;
};

/* One KDF as one library implements it. */
struct kdf {
	const char *name;
	enum kdf_family family;
	const struct kdf_library *library;
	struct scale scale;
	const char *t_cost_meaning;
	enum memory_cost memory;
	uint64_t min_memory_kib, max_memory_kib;
	uint32_t max_threads;
	uint32_t usual_output_length; /* of a black box that rejects the default key size, or 0 */
	uint32_t fixed_output_length; /* 0 if any length goes */
	const char *hash;             /* PBKDF2's */
	uint32_t least_m_cost;        /* a black box's */
	uint64_t code_bytes;          /* a loaded library's */
	bool serial;                  /* runs its lanes in turn, whatever `threads` says */
	bool stands_in;               /* for its default library, so that a list can be compared */
};

/* prepare() and derive() run in a child process. All return 0, -ENOMEM or -EDOM. */
struct kdf_library {
	const char *name;
	const char *(*version)(void);
	/* Returns the KDFs one by one, then NULL. */
	const struct kdf *(*kdf_at)(size_t index);
	/* Optional: refuses a cost that is within the limits but that the library would alter. */
	int (*check)(const struct kdf *kdf, const struct kdf_cost *cost);
	/* Optional: what must precede derive() but is no part of an unlock's time. */
	int (*prepare)(const struct kdf *kdf, const struct kdf_cost *cost, struct kdf_data *data);
	int (*derive)(const struct kdf *kdf, const struct kdf_cost *cost, struct kdf_data *data);
	/* Optional: the crypt(3) setting, up to its salt. */
	struct line (*setting)(const struct kdf *kdf, const struct kdf_cost *cost);
	bool hides_output;
};

/* Sets memory_kib and m_cost to the KDF's step nearest to `memory_kib`. */
void kdf_set_memory(const struct kdf *kdf, uint64_t memory_kib, struct kdf_cost *cost);

/* Sets m_cost and, where it follows from that, memory_kib. */
void kdf_set_m_cost(const struct kdf *kdf, uint32_t m_cost, struct kdf_cost *cost);

/* Returns -EINVAL for a cost beyond the KDF's limits. */
int kdf_check_limits(const struct kdf *kdf, const struct kdf_cost *cost);

/* The same test, which records no failure. */
bool kdf_is_within_limits(const struct kdf *kdf, const struct kdf_cost *cost);

/* Whether the two differ in t_cost at most. */
bool kdf_same_shape(const struct kdf_cost *a, const struct kdf_cost *b);

/* Whether the two run the same code. */
bool kdf_same(const struct kdf *a, const struct kdf *b);

/* PBKDF2 runs all its iterations once for each block of output. */
uint32_t kdf_pbkdf2_blocks(const char *hash, uint32_t output_length);

/* What a memory limit leaves for the KDF. */
static inline uint64_t kdf_room_within(uint64_t limit_kib)
{
	return limit_kib - MIN(limit_kib, UNLOCK_OVERHEAD_KIB);
}

/* The free memory that an unlock needs for a KDF of that size, in whole MiB. */
static inline uint64_t kdf_unlock_kib(uint64_t memory_kib)
{
	return roundup(memory_kib + UNLOCK_OVERHEAD_KIB, KIB_PER_MIB);
}

/* In bytes, for the lab, which has no volume key to go by. */
static inline uint32_t kdf_default_output_length(const struct kdf *kdf)
{
	return kdf->fixed_output_length ?: 32;
}

/* The least t_cost that can be timed. For Argon2 that is one pass, whatever a keyslot needs. */
uint32_t kdf_shortest_t_cost(const struct kdf *kdf, const struct scale *scale);

/* What a keyslot's cost takes at typical speeds. A cost without memory is PBKDF2's. */
double kdf_rough_ms(const struct kdf_cost *cost);

bool kdf_fits_keyslot(const struct kdf *kdf);

/* The name that cryptsetup's --pbkdf takes. */
const char *kdf_luks_type(const struct kdf *kdf);

/* "argon2id, 1 GiB, 2 threads" */
struct line kdf_describe(const struct kdf *kdf, const struct kdf_cost *cost);

/* What people call a t_cost, and one in those words: "passes" and "4 passes". */
const char *kdf_t_cost_name(enum kdf_family family);
struct label kdf_describe_t_cost(enum kdf_family family, uint32_t t_cost);
