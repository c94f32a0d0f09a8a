// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "system/volumes.h"

#define SPELLED_KEYS_MAX 32

/*
 * What any line says that may ever boot: a later entry, an add-on, a parameter for all volumes. It
 * adds keys, pinned keyslots and options to the volumes that are named anyway.
 */
struct extras {
	struct named_volumes lines; /* one without a device is for all that an initramfs may open */
	bool has_own_line;          /* a kernel command line has named a volume of the system */
	/* A key that stands in a script or on a command line. */
	struct spelled_key {
		struct secret *bytes; /* NULL if it is in a form that kdfcal cannot read */
		const char *name;     /* the words that give it */
		struct line origin;
	} keys[SPELLED_KEYS_MAX];
	size_t key_count;
};

/* These fail past their limits. They leave out what is there already. */
int extras_add(struct extras *extras, const struct named_volume *line);
int extras_add_key(struct extras *extras, const char *origin, const char *name, const char *text);

/* Fails if its bytes are not known. */
int extras_check_key(const struct spelled_key *key);

/* Adds a key that kdfcal cannot see, for all volumes. */
int extras_add_sealed_key(struct extras *extras, const char *origin, const char *path);

void extras_free(struct extras *extras);
