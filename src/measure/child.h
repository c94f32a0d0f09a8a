// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <sys/types.h>

#include "base/failure.h"

/*
 * Work done in a child process, which dies with its parent, is the OOM killer's first choice,
 * dumps no core, and has neither the parent's files nor its standard streams.
 */
struct child_task {
	/* Gets a copy of the caller's `data`, which is copied back if it returns 0. */
	int (*run)(void *data);
	void *data;
	size_t data_size;
	const char *name;          /* the subject of messages */
	uint64_t memory_limit_kib; /* 0 for none */
};

struct child {
	pid_t pid;
	struct child_task task;
	struct child_mailbox *mailbox;
	bool stays;
	bool *out_is_locked; /* NULL unless it meets keys */
};

int child_start(const struct child_task *task, struct child *out);

/* The same for a child that stays after a success, for child_resume(). */
int child_start_staying(const struct child_task *task, struct child *out);

/*
 * Waits for the child and releases it. Returns its failure, -ETIME after `deadline_ms`, -EDOM if
 * it crashed, or -ENOMEM if it was killed. One that stays is released only if it failed.
 */
int child_finish(struct child *child, double deadline_ms);

/* Has a child that stayed run again, on what the caller's `data` holds now. */
void child_resume(struct child *child);

/* Kills and releases it, and records no failure. */
void child_abandon(struct child *child);

int child_run(const struct child_task *task, double deadline_ms);

/* The same for a task that meets keys. It tells whether all of that memory could be locked. */
int child_run_locked(const struct child_task *task, double deadline_ms, bool *out_is_locked);

/* For the child itself: from now on it can allocate only this much more. 0 sets no limit. */
void child_limit_growth(uint64_t limit_kib);

/* Sets a function to call a few times a second while waiting. */
void child_set_waiting_hook(void (*hook)(void));
