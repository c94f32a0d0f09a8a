// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/plan.h"
#include "luks/snapshot.h"

/* A keyslot that was tried with the writer's passphrase in this run. */
struct trial {
	struct label salt;
	bool opens;
	double ms;
};

/*
 * Carries out a plan. Each step is chosen from what the header holds now, so that starting a write
 * and finishing an interrupted one are the same code. A keyslot is destroyed only if the plan
 * names its salt and another has opened, in this run, from a fresh copy of the header.
 */
struct writer {
	struct snapshot snapshot;
	struct plan plan;
	struct secret passphrase; /* of the plan's keyslots */
	struct secret volume_key;
	/* Told of each slow step before it starts. */
	void (*announce)(void *context, const char *step, const struct keyslot_cost *cost);
	void *context;

	struct trial trials[3 * KEYSLOTS_MAX];
	size_t trial_count;
	size_t outdated_trials;    /* the first ones, made with another passphrase: only their times
				      hold */
	struct label just_written; /* the salt of the latest keyslot that this run wrote */
};

void writer_free(struct writer *writer);

/*
 * Returns 1 if the passphrase opens the keyslot, 0 if not, or a failure. The first bound keyslot
 * that opens supplies the volume key. No keyslot is tried twice.
 */
int writer_opens(struct writer *writer, const struct keyslot *keyslot);

/* How long that took, or NAN if it was not tried. */
double writer_unlock_ms(const struct writer *writer, const struct label *salt);

/* Claims a keyslot that an interrupted run wrote but did not get to record. Writes nothing. */
int writer_recognise(struct writer *writer);

/* On success, plan.new is the finished keyslot, and the plan's token is gone. */
int writer_finish(struct writer *writer);
