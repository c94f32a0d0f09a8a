// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/header.h"
#include "luks/plan.h"
#include "measure/cgroup.h"

/* One keyslot of an audited device. A time that is not known is NAN. */
struct audited_keyslot {
	const struct keyslot *keyslot;
	bool tried; /* with any passphrase, rather than only by its number */
	double ms, cumulative_ms;
	bool scaled;
	const char *profile;
};

struct audited_device {
	const char *path;
	struct line error;                             /* or "" */
	const struct header *header;                   /* NULL if it could not be read */
	struct audited_keyslot keyslots[KEYSLOTS_MAX]; /* in the order tried, then the rest */
	size_t keyslot_count;
	bool being_written;
};

/* What a device is judged against. */
struct audit_policy {
	struct memory_room room; /* for the KDF, on the machine that unlocks */
	bool grub;
	uint64_t memory_kib; /* 0 for any */
	double target_ms;    /* NAN for any */
	double tolerance;
	struct line retune_options; /* that describe the unlocker, for the commands that mend */
};

struct finding {
	const char *id, *severity;
	int keyslot; /* or -1 */
	struct line message, fix;
};

typedef void finding_sink(void *context, const struct finding *finding);

/* NULL past the last. */
const char *finding_id_at(size_t index);

void audit_judge(const struct audited_device *device, const struct audit_policy *policy,
		 finding_sink *sink, void *context);

/* The passphrase keyslot that is cheapest to attack, or NULL. */
const struct keyslot *audit_weakest(const struct header *header);

#define ATTACK_GPU "RTX 4090"

/* A rough rate on that GPU, or NAN where the published figures cannot be scaled. */
double attack_guesses_per_s(const struct keyslot_cost *cost);
