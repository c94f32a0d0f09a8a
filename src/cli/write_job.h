// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "cli/request.h"
#include "luks/writer.h"

/* The state that add-key and retune share. */
struct write_job {
	const struct options *options;
	struct timings timings;
	struct request request;
	struct device device;
	struct writer writer;
	/* What the passphrase opens: the keyslot to retune, or the one that allows an added key. */
	struct keyslot current;
	struct result result;
	int stale_token; /* a plan with nothing left to finish, or -1 */
};

/* The steps of a write, in order. Only the last two change the device. */

/* Checks the options, the device and the memory. Asks for nothing and measures nothing. */
int write_open(const struct options *options, struct write_job *job);
void write_close(struct write_job *job);

/* Reads the existing passphrase, and finds `current` by it. */
int write_unlock(struct write_job *job);

/* Whether the header holds the plan of an interrupted run of this same command. */
bool write_is_second_run(const struct write_job *job);

/* Sets plan.new's KDF, memory, threads and priority from the options. */
void write_shape_plan(struct write_job *job);

/* Calibrates, unless the cost is given, and completes plan.new. */
int write_choose_cost(struct write_job *job);

/* Whether `keyslot` already has what plan.new asks for. */
bool write_is_satisfied_by(const struct write_job *job, const struct keyslot *keyslot);

/* Reports `unchanged`, after applying --priority. */
int write_keep(struct write_job *job, const struct keyslot *keyslot);

/* Backs up, carries out the plan unless this is a dry run, and reports. */
int write_carry_out(struct write_job *job, bool resumed);

static inline const struct header *write_header(const struct write_job *job)
{
	return &job->writer.snapshot.header;
}
