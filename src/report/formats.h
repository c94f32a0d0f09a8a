// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "audit/openers.h"
#include "report/monitor.h"
#include "report/report.h"

/* How a command that reports rows or devices lays them out. */
enum shape {
	SHAPE_TEXT,
	SHAPE_JSON,
	SHAPE_CSV,
};

struct format {
	const char *name;
	void (*write)(FILE *out, const struct report *report);
	enum shape shape;
	bool for_programs;      /* it holds exactly one cost */
	bool for_keyslots;      /* and LUKS2 must be able to store that */
	bool for_passwords;     /* or it sets the cost of login passwords */
	bool lacks_threads;     /* its reader asks libcryptsetup for four */
	bool lacks_hash;        /* it cannot name PBKDF2's */
	unsigned int key_bits;  /* of the key that its reader derives, if that is not the default */
	bool explains_failure;  /* it is written even for a result without a cost */
	const char *on_failure; /* what stops the program that reads it, or NULL */
	/* Only for the formats of monitoring systems, which are an audit's alone. */
	void (*monitor)(FILE *out, const struct monitor_report *report);
	bool exits_as_plugin;
};

static inline bool format_is_for_people(const struct format *format)
{
	return format->shape == SHAPE_TEXT && !format->for_programs && !format->monitor;
}

/* NULL past the last, or for an unknown name. */
const struct format *format_at(size_t index);
const struct format *format_find(const char *name);

/* From now on, a signal writes what tells the format's reader of a failure. */
void format_begin(const struct format *format);

/* Writes to stdout, after which a signal adds nothing. JSON waits for format_end(). */
void format_write(const struct format *format, const struct report *report);

void format_write_monitor(const struct format *format, const struct monitor_report *report);

/* Writes what the format's reader has to get at the end. The failure's code is 0 for none. */
void format_end(const struct format *format, const struct failure *failure);

void text_write(FILE *out, const struct report *report);
void csv_write(FILE *out, const struct report *report);
void args_write(FILE *out, const struct report *report);
void env_write(FILE *out, const struct report *report);
void login_defs_write(FILE *out, const struct report *report);
void kickstart_write(FILE *out, const struct report *report);
void ansible_write(FILE *out, const struct report *report);
void osbuild_write(FILE *out, const struct report *report);
void homectl_write(FILE *out, const struct report *report);
