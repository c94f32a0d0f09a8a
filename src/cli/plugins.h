// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "cli/live.h"
#include "kdf/registry.h"

/* For a given m_cost, of which nothing says how long it may take. */
#define PLUGIN_DEADLINE_MS 180e3

/* What has been found out about the phs: libraries of one command. */
struct plugins {
	struct plugin {
		const struct kdf *kdf;
		struct blackbox box;
		struct line failure; /* why it cannot be used at all, or "" */
	} * all;
	size_t count;
};

/*
 * Loads each phs: library of the selection in a child, to set its threads and code size. Fails for
 * a file that is no such library; one that crashes or hangs is left to fail when it is run.
 */
int plugins_inspect(struct kdf_selection *selection);

/* Also finds each one's least costs and scales, and writes them into its KDF. */
int plugins_explore(const struct options *options, const struct machine *machine,
		    struct kdf_selection *selection, struct plugins *out);
void plugins_free(struct plugins *plugins);

/*
 * Readies `live` for its KDF, and completes the shape: the m_cost for memory_kib if that is set,
 * or else the memory of the m_cost, from a run of at most `deadline_ms`. Does nothing for a
 * built-in KDF.
 */
int plugins_resolve(struct plugins *plugins, struct live *live, struct kdf_cost *shape,
		    double deadline_ms);
