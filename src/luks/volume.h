// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/snapshot.h"

/* A keyslot that was tried with a passphrase in this run. */
struct trial {
	int number;
	struct label salt;
	bool opens;
	bool outdated; /* it was another passphrase, so only the time still holds */
	double ms;
};

/* A device, its header as last read, and a passphrase that is tried on its keyslots. */
struct volume {
	struct device device;
	struct snapshot snapshot;
	struct secret passphrase;
	struct secret volume_key; /* from the first bound keyslot that opened */
	/* Told of each slow step before it starts. */
	void (*announce)(void *context, const char *step, const struct keyslot_cost *cost);
	void *context;
	struct trial *trials;
	size_t trial_count;
};

void volume_close(struct volume *volume);

static inline const struct header *volume_header(const struct volume *volume)
{
	return &volume->snapshot.header;
}

/* Returns 1 if the passphrase opens the keyslot, 0 if not, or a failure. None is tried twice. */
int volume_opens(struct volume *volume, const struct keyslot *keyslot);

/* Whether the passphrase ends in a line break, and would open the keyslot without that. */
bool volume_opens_without_line_end(struct volume *volume, const struct keyslot *keyslot);

/* Whether volume_opens() has returned 1. */
bool volume_has_opened(const struct volume *volume, const struct keyslot *keyslot);

/* How long the keyslot took with any passphrase, or NAN if it was not tried. */
double volume_unlock_ms(const struct volume *volume, const struct keyslot *keyslot);

/*
 * Takes `next` as the passphrase, and keeps the volume key. What the earlier one opened is
 * forgotten, except that `vouched`, which may be NULL, still counts as it was found.
 */
void volume_switch_passphrase(struct volume *volume, struct secret *next,
			      const struct keyslot *vouched);
