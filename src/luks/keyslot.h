// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "calibrate/result.h"
#include "kdf/kdf.h"

/* In the order of the --priority option's words, which is libcryptsetup's too. */
enum priority {
	PRIORITY_IGNORE,
	PRIORITY_NORMAL,
	PRIORITY_PREFER,
};

struct keyslot_cost {
	enum kdf_family family;
	struct label hash; /* PBKDF2's, or else that of the anti-forensic stripes */
	struct kdf_cost cost;
};

struct keyslot {
	int number;
	bool bound; /* it holds the key of the volume's data */
	bool is_marked_random;
	struct keyslot_cost kdf;
	struct kdf_cost pin; /* the Argon2id that its token runs on a PIN first, or zeros */
	struct label salt;   /* its identity: numbers are reused, salts are not */
	struct label cipher;
	enum priority priority;
	uint32_t tokens;                   /* a bit for each token bound to it */
	uint64_t area_offset, area_length; /* of the key material, in bytes */
	struct label digest_hash;
	uint32_t digest_iterations;
};

/* Whether it is the very keyslot that had this number and salt. */
static inline bool keyslot_is(const struct keyslot *keyslot, int number, const struct label *salt)
{
	return keyslot->number == number && *salt->text &&
	       text_equal(keyslot->salt.text, salt->text);
}

const char *priority_name(enum priority priority);

/* cryptsetup's --pbkdf names. keyslot_parse_type() returns false for any other. */
const char *keyslot_type_name(enum kdf_family family);
bool keyslot_parse_type(const char *name, enum kdf_family *out_family);

/* As --kdf spells it: "argon2id", "pbkdf2-sha256". */
struct label keyslot_kdf_name(const struct keyslot_cost *cost);

/* "argon2id, 1 GiB, 2 threads, 4 passes", and the same without the t_cost. */
struct line keyslot_describe(const struct keyslot_cost *cost);
struct line keyslot_describe_shape(const struct keyslot_cost *cost);

/* The same KDF, memory and threads; and the same t_cost as well. */
bool keyslot_same_shape(const struct keyslot_cost *a, const struct keyslot_cost *b);
bool keyslot_same_cost(const struct keyslot_cost *a, const struct keyslot_cost *b);

/* strength.h's questions, for keyslots. */
const char *keyslot_missed_minimum(const struct keyslot_cost *cost);
double keyslot_guesses_per_s(const struct keyslot_cost *cost);
double keyslot_likely_guesses_per_s(const struct keyslot_cost *cost);

/* Memory times passes, or the iterations of PBKDF2. */
double keyslot_work(const struct kdf_cost *cost);

/* The one order of strength: whether the first is cheaper to attack than the second. */
bool keyslot_is_cheaper(const struct keyslot_cost *a, const struct keyslot_cost *b);

/*
 * What an attacker would gain if `cost` took the place of `other`, or NULL. That includes a lesser
 * KDF and less memory, which help on hardware that the order's one GPU says nothing of.
 */
const char *keyslot_weaker(const struct keyslot_cost *cost, const struct keyslot_cost *other);

/* A result's cost, as a keyslot would have it. */
static inline struct keyslot_cost result_keyslot_cost(const struct result *result)
{
	const struct kdf *kdf = result->cell.kdf;

	return (struct keyslot_cost){ kdf->family, label_of(kdf->hash), result->cost };
}
