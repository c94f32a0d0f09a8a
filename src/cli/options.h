// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/list.h"
#include "report/formats.h"

enum command_set {
	CALIBRATE = 1 << 0,
	ADD_KEY = 1 << 1,
	RETUNE = 1 << 2,
	AUDIT = 1 << 3,
	SWEEP = 1 << 4,
	COMPARE = 1 << 5,
	LIST = 1 << 6,
	SELFTEST = 1 << 7,
	STREAM = 1 << 8,
	CHANGE_KEY = 1 << 9,
	UPGRADE = 1 << 10,
	REMOVE_KEY = 1 << 11,
	NEW_KEYS = ADD_KEY | CHANGE_KEY,
	ONE_KEYSLOT = NEW_KEYS | RETUNE,
	WRITES = ONE_KEYSLOT | UPGRADE, /* of a cost */
	CHANGES = WRITES | REMOVE_KEY,
	ONE_ANSWER = CALIBRATE | ONE_KEYSLOT, /* these take the formats for programs */
	CHOOSING = CALIBRATE | WRITES,
	EVERY_COMMAND = (REMOVE_KEY << 1) - 1,
};

/* In the order of the --fail-on option's words. */
enum fail_on {
	FAIL_ON_WARNING,
	FAIL_ON_ERROR,
};

struct key_source {
	const char *path; /* "-" for all of stdin */
	uint64_t offset, size;
};

/* What was left out is an empty list, NULL, false, UNSET, or 0 for a decimal. */
struct options {
	const struct command *command;
	const struct format *format;
	char **operands;
	size_t operand_count;
	bool help, version;

	const char *kdf, *impl;
	struct list memory_kib, target_ms, threads, t_cost, m_cost;
	uint64_t key_bits, max_time_ms, min_memory_kib, rounding;
	double tolerance_percent;
	bool auto_memory, allow_slower, allow_disturbed, verify;

	const char *policy, *root;
	struct texts profiles;
	uint64_t unlock_memory_kib, opener;
	double slowdown;

	struct texts key_files; /* only an upgrade takes more than one, and key.path is the first */
	struct key_source key, new_key;
	const char *header, *backup_file, *backup_directory, *volume_key_file;
	uint64_t key_slot, new_key_slot, priority, token_id, total_target_ms;
	bool batch_mode, dry_run, allow_weak, allow_unknown_boot, random_key;

	struct texts ignored;
	uint64_t fail_on;
	bool all, system, no_measure;

	struct list jobs, password_length, salt_length, output_length;
	uint64_t repeat, duration_ms, cutoff_ms, count;
	const char *vectors, *write_vectors;

	const char *format_name;
	bool verbose, no_progress, progress_json;
};
