// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/option_table.h"

#include "base/interrupt.h"

#define FIELD(option_kind, field) .kind = (option_kind), .offset = offsetof(struct options, field)
#define FLAG(field) FIELD(OPTION_FLAG, field)
#define TEXT(field) FIELD(OPTION_TEXT, field)
#define CHOICE(field) FIELD(OPTION_CHOICE, field)
#define SIZE(option_kind, field) FIELD(option_kind, field), .parse = parse_size_kib
#define TIME(option_kind, field) FIELD(option_kind, field), .parse = parse_time_ms
#define COUNT(option_kind, field, from, to) \
	FIELD(option_kind, field), .parse = parse_count, .least = (from), .most = (to)

#define KEY_FILE_BYTES_MAX (8 << 20)

#define SHAPING (CHOOSING | SWEEP | STREAM)
#define TIMING (CHOOSING | AUDIT)
#define OPENING (TIMING | REMOVE_KEY)
#define MEASURING (OPENING | SWEEP)

/* clang-format off */
static const struct option_row rows[] = {
	{ "mem", "SIZE", SHAPING | AUDIT, "memory of the KDF: 1G, 100M, 512K, or auto",
	  SIZE(OPTION_LIST, memory_kib) },
	{ "target", "TIME", TIMING | COMPARE, "how long an unlock should take: 20s, 500ms",
	  TIME(OPTION_LIST, target_ms) },
	{ "policy", "FILE", AUDIT | RETUNE | UPGRADE, "the minimums and limits in FILE",
	  TEXT(policy) },
	{ "total-target", "TIME", UPGRADE, "how long the boot should wait for all volumes",
	  TIME(OPTION_VALUE, total_target_ms) },
	{ "threads", "N", SHAPING, "threads of the KDF (default: usable CPUs, at most 4)",
	  COUNT(OPTION_LIST, threads, 1, KDF_THREADS_MAX) },
	{ "key-size", "BITS", CALIBRATE, "size of the derived key (default: 512)",
	  COUNT(OPTION_VALUE, key_bits, 8, 8 * (uint64_t)KDF_DATA_MAX) },
	{ "kdf", "NAME", SHAPING | LIST | SELFTEST, "the KDF (default: argon2id)", TEXT(kdf) },
	{ "impl", "NAME", CALIBRATE | SWEEP | STREAM | LIST | SELFTEST,
	  "the library that runs it; see 'kdfcal list'", TEXT(impl) },
	{ "round", "nearest|down|up", CHOOSING, "how to choose between two time costs",
	  CHOICE(rounding) },
	{ "tolerance", "PERCENT", TIMING, "how far a time may be from the target (default: 10)",
	  FIELD(OPTION_DECIMAL, tolerance_percent), .most = 100 },
	{ "max-time", "TIME", CHOOSING, "stop measuring after this long",
	  TIME(OPTION_VALUE, max_time_ms) },
	{ "min-mem", "SIZE", CHOOSING, "let memory give way, down to SIZE",
	  SIZE(OPTION_VALUE, min_memory_kib) },
	{ "allow-slower", NULL, CHOOSING, "take the least cost if it misses the target",
	  FLAG(allow_slower) },
	{ "allow-disturbed", NULL, CHOOSING, "go on although the machine is too busy to measure",
	  FLAG(allow_disturbed) },
	{ "verify", NULL, TIMING, "check each predicted time with a run at full length",
	  FLAG(verify) },
	{ "t-cost", "N", SHAPING, "this many passes or iterations, instead of a target",
	  COUNT(OPTION_LIST, t_cost, 0, UINT32_MAX) },
	{ "m-cost", "N", SHAPING, "the KDF's own memory cost, instead of --mem",
	  COUNT(OPTION_LIST, m_cost, 0, UINT32_MAX) },

	{ "root", "DIR", OPENING, "the system whose boot is meant (default: /)", TEXT(root) },
	{ "profile", "FILE", OPENING, "answer from saved JSON; the slowest of several decides",
	  FIELD(OPTION_TEXTS, profiles) },
	{ "unlock-mem", "SIZE", MEASURING, "all the memory that the unlock will have",
	  SIZE(OPTION_VALUE, unlock_memory_kib) },
	{ "unlocker", "host|grub", OPENING, "what will open the keyslot", CHOICE(opener) },
	{ "slowdown", "FACTOR", OPENING, "how many times slower the unlock will run",
	  FIELD(OPTION_DECIMAL, slowdown), .most = 1000 },

	{ "key-file", "FILE", CHANGES, "read the existing passphrase from FILE, or - for stdin",
	  FIELD(OPTION_TEXTS, key_files), .letter = 'd' },
	{ "keyfile-offset", "BYTES", CHANGES, "skip this much of the key file",
	  COUNT(OPTION_VALUE, key.offset, 0, 0) },
	{ "keyfile-size", "BYTES", CHANGES, "read this much of the key file",
	  COUNT(OPTION_VALUE, key.size, 0, KEY_FILE_BYTES_MAX), .letter = 'l' },
	{ "new-keyfile", "FILE", NEW_KEYS, "read the new passphrase from FILE", TEXT(new_key.path) },
	{ "new-keyfile-offset", "BYTES", NEW_KEYS, "skip this much of the new key file",
	  COUNT(OPTION_VALUE, new_key.offset, 0, 0) },
	{ "new-keyfile-size", "BYTES", NEW_KEYS, "read this much of the new key file",
	  COUNT(OPTION_VALUE, new_key.size, 0, KEY_FILE_BYTES_MAX) },
	{ "volume-key-file", "FILE", ADD_KEY, "use the volume key in FILE, and no passphrase",
	  TEXT(volume_key_file) },
	{ "token-id", "N", ADD_KEY, "use this token, and no passphrase",
	  COUNT(OPTION_VALUE, token_id, 0, 31) },
	{ "random-key", NULL, WRITES, "the key file is random: give it the least cost",
	  FLAG(random_key) },
	{ "key-slot", "N", ONE_KEYSLOT | REMOVE_KEY, "the existing keyslot to open, change or remove",
	  COUNT(OPTION_VALUE, key_slot, 0, 31), .letter = 'S' },
	{ "new-key-slot", "N", ADD_KEY, "the new keyslot (default: the lowest free)",
	  COUNT(OPTION_VALUE, new_key_slot, 0, 31) },
	{ "priority", "ignore|normal|prefer", ONE_KEYSLOT, "when the keyslot is tried",
	  CHOICE(priority) },
	{ "header", "FILE", CHANGES, "the device's detached header", TEXT(header) },
	{ "header-backup-file", "FILE", ONE_KEYSLOT | REMOVE_KEY, "back the header up first",
	  TEXT(backup_file) },
	{ "header-backup-dir", "DIR", UPGRADE | CHANGE_KEY,
	  "back the headers up here first; needed to convert",
	  TEXT(backup_directory) },
	{ "dry-run", NULL, CHANGES, "write nothing", FLAG(dry_run) },
	{ "allow-weak", NULL, WRITES, "write a weak keyslot, or one weaker than before",
	  FLAG(allow_weak) },
	{ "allow-unknown-boot", NULL, CHANGE_KEY | REMOVE_KEY,
	  "end a key although the boot may need it", FLAG(allow_unknown_boot) },
	{ "batch-mode", NULL, CHANGES, "do not ask for confirmation", FLAG(batch_mode), .letter = 'q' },

	{ "system", NULL, AUDIT, "audit every volume in the system's configuration",
	  FLAG(system) },
	{ "all", NULL, AUDIT, "audit every LUKS block device", FLAG(all) },
	{ "no-measure", NULL, AUDIT, "judge the parameters alone", FLAG(no_measure) },
	{ "fail-on", "warning|error", AUDIT, "the least severity that fails (default: warning)",
	  CHOICE(fail_on) },
	{ "ignore", "ID[:SLOT]", AUDIT, "silence a known finding", FIELD(OPTION_TEXTS, ignored) },

	{ "jobs", "N", SWEEP, "count the hashes of N processes at once",
	  COUNT(OPTION_LIST, jobs, 1, CHILDREN_MAX) },
	{ "duration", "TIME", SWEEP, "for this long (default: 30s)", TIME(OPTION_VALUE, duration_ms) },
	{ "repeat", "N", SWEEP, "runs for each row (default: 5)",
	  COUNT(OPTION_VALUE, repeat, 1, 10000) },
	{ "cutoff", "TIME", SWEEP, "end a longer run, skip costlier ones (default: 3min)",
	  TIME(OPTION_VALUE, cutoff_ms) },
	{ "password-length", "N", SWEEP, "in bytes (default: 32)",
	  COUNT(OPTION_LIST, password_length, 0, KDF_DATA_MAX) },
	{ "salt-length", "N", SWEEP, "in bytes (default: 16)",
	  COUNT(OPTION_LIST, salt_length, 0, KDF_DATA_MAX) },
	{ "output-length", "N", SWEEP | STREAM, "in bytes (default: 32)",
	  COUNT(OPTION_LIST, output_length, 1, KDF_DATA_MAX) },
	{ "count", "N", STREAM, "stop after N hashes",
	  COUNT(OPTION_VALUE, count, 1, UINT64_C(1) << 32) },
	{ "vectors", "FILE", SELFTEST, "check the outputs recorded in FILE", TEXT(vectors) },
	{ "write-vectors", "FILE", SELFTEST, "record outputs in a new FILE", TEXT(write_vectors) },

	{ "format", "NAME", MEASURING | COMPARE | LIST, "text, json, csv, or a format for programs",
	  TEXT(format_name) },
	{ "verbose", NULL, MEASURING | SELFTEST, "show every run", FLAG(verbose), .letter = 'v' },
	{ "no-progress", NULL, MEASURING | SELFTEST, "show no progress line", FLAG(no_progress) },
	{ "progress-json", NULL, MEASURING, "write steps and messages to stderr as JSON lines",
	  FLAG(progress_json) },
	{ "help", NULL, EVERY_COMMAND, "show this help", FLAG(help), .letter = 'h' },
	{ "version", NULL, EVERY_COMMAND, "show the version", FLAG(version), .letter = 'V' },
};
/* clang-format on */

_Static_assert(ARRAY_SIZE(rows) <= OPTIONS_MAX, "raise OPTIONS_MAX");

const struct option_row *option_row_at(size_t index)
{
	return index < ARRAY_SIZE(rows) ? &rows[index] : NULL;
}

const char *option_hint(const char *name)
{
	static const char *const hints[][2] = {
		{ "pbkdf-memory",
		  "cryptsetup's is a ceiling in KiB; use --mem, which is exact: --mem 1G" },
		{ "iter-time",
		  "cryptsetup's is a wish in milliseconds; use --target: --target 2s" },
		{ "pbkdf", "use --kdf" },
		{ "pbkdf-parallel", "use --threads" },
		{ "pbkdf-force-iterations", "use --t-cost" },
		{ "hash", "the hash is part of the KDF's name: --kdf pbkdf2-sha512" },
		{ "memory", "use --mem" },
		{ "time", "use --target" },
		{ "json", "use --format json" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(hints); i++)
		if (text_equal(name, hints[i][0]))
			return hints[i][1];
	return NULL;
}
