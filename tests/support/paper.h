// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "plan/plan.h"

/* A plan for a volume on paper: a header in memory, and which of its keyslots the key opens. */
struct paper {
	struct system system;
	struct write_spec spec;
	struct plan plan;
	struct disk *disk; /* the plan's only one */
	uint32_t opens;
	uint64_t room_kib;

	/* Of the latest change. */
	struct change *change;
	struct header after;
	struct journal journal;
	struct question question;
};

#define PAPER_CIPHER "aes-xts-plain64"

struct keyslot_cost paper_argon2(uint64_t mib, uint32_t t_cost);
struct keyslot_cost paper_pbkdf2(uint32_t iterations);

/* An empty LUKS2 header, whose openers have `mib` for the KDF. It must stay where it is. */
void paper_init(struct paper *paper, uint64_t mib);
void paper_free(struct paper *paper);

/* The keyslot goes last, and its salt is "salt NUMBER". */
struct keyslot *paper_add(struct paper *paper, int number, struct keyslot_cost cost, bool opens);
void paper_bind(struct paper *paper, struct keyslot *keyslot, int token, const char *type);

/* A passphrase of its own, which has been tried on every keyslot. */
struct key *paper_key(struct paper *paper, uint32_t opens);

/*
 * Makes the plan's one change. A retune resumes the journal if it can, and is otherwise for the
 * first keyslot that opens. It fails with -EPERM if there is none.
 */
int paper_hold(struct paper *paper, enum operation operation, struct consent consent);

/* The same, and rehearses it at exactly this cost, through all guards. A pass takes 1 ms a MiB. */
int paper_write(struct paper *paper, enum operation operation, struct keyslot_cost cost,
		struct consent consent);

/* Consent to nothing but what the arguments set. */
#define CONSENT(...) ((struct consent){ .keyslot = -1, __VA_ARGS__ })
