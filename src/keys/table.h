// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/key_file.h"
#include "timing/timings.h"

/* A volume's table of keys. Each mask has a bit for each keyslot of the header as it was found. */

/* Both ways, for each of the two prompts. */
#define SPELLINGS_MAX 4

struct given_key;

/* Two keys are one row only if their bytes are the same, so a row may have several sources. */
struct key {
	struct key *next;
	const struct given_key *given;  /* or NULL */
	const struct key_file *file;    /* the first of the boot's that holds it, or NULL */
	const struct key_file *exposed; /* one of those that anybody can read, or NULL */
	bool is_unseen;                 /* the boot names it, and its bytes are not known */
	bool is_unattended;             /* the boot has it, and nobody types it */
	bool reaches_linux;             /* its file is there by the time Linux opens the volume */
	bool is_useless;                /* the boot names it, and it opens nothing that is tried */
	size_t length;
	enum key_form form;
	bool is_one_line, is_plain_text;
	const char *why_not_random; /* a clause, or NULL */
	bool is_binary;             /* so nobody has thought it up */
	uint32_t opens, fails;
	uint32_t untried; /* these took too much memory or time */
	/* What its keystrokes give under other keyboard layouts. */
	struct spelling {
		struct key *key;
		const struct layout *from, *to;
		struct given_key *bytes;
	} spellings[SPELLINGS_MAX];
	size_t spelling_count;
};

struct keys {
	struct key *rows;
	const struct volume_boot *boot;
	const struct timings *timings;
	uint32_t bound;
	double ms[KEYSLOTS_MAX]; /* of the latest trial, or 0 */
};

#define FOR_EACH_KEY(item, keys) \
	for (struct key * (item) = (keys)->rows; (item); (item) = (item)->next)

/* Starts a zeroed table with the boot's keys, and tries none. It keeps the first two pointers. */
int keys_begin(const struct volume_boot *boot, const struct timings *timings,
	       const struct header *header, struct keys *out);
void keys_free(struct keys *keys);

/* The one way into the table, for a given key or else a file of the boot's. NULL without memory. */
struct key *keys_add(struct keys *keys, const struct given_key *given, const struct key_file *file);

/* Adds a given key's spelling under another layout. Returns 1 if there is one, and it differs. */
int keys_add_spelling(struct keys *keys, struct key *key, const struct layout *from,
		      const struct layout *to, struct key **out);

/* A file is read again into `buffer`, since a system may have a thousand. NULL after a failure. */
const struct secret *key_bytes(const struct key *key, struct secret *buffer);

/* The row that this key was the first given one of, or NULL. */
struct key *keys_row_of(const struct keys *keys, const struct given_key *given);

/* The key that is known to open the keyslot, or NULL. */
struct key *keys_opening(const struct keys *keys, int number);

/* The spelling of that key which opens the keyslot, or NULL. `key` may be NULL too. */
const struct spelling *key_spelling_opening(const struct key *key, int number);

/* The keyslots on which some key could not be tried, and that none has opened. */
uint32_t keys_untried(const struct keys *keys);

/* Whether Linux gets a key from a file, a device or a script, and its keyslot is not known. */
bool keys_lack_boots(const struct keys *keys);

/* The same, or no system's files tell what opens the volume. */
static inline bool keys_may_lack_boots(const struct keys *keys)
{
	return keys_lack_boots(keys) || !keys->boot->named;
}

/* A given file that opens a keyslot, and that nobody would type, stands for a lacking key. */
void keys_guess_boots(const struct keys *keys, struct key *key);

/* The file that gives the key to anybody who has the disk, or NULL. */
const char *keys_exposure(const struct keys *keys, const struct key *key);

/* Whether the user has typed it, or has given text that somebody may have thought up. */
bool key_looks_typed(const struct key *key);

/* The same, or it is a line of text that a script has piped, which may be for a person. */
bool key_may_be_typed(const struct key *key);

/* A guess never picks a key to weaken, so text needs a retune that names it. */
static inline bool key_passes_for_random(const struct key *key)
{
	return !key->why_not_random && key->is_binary;
}
