// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/secret.h"
#include "enroll/policy.h"
#include "timing/request.h"

/* A change to the keyslots of one volume. */
struct enroll_spec {
	const char *path;   /* as the user knows the volume */
	const char *header; /* a detached one that the user names, or NULL */
	const struct system *system;
	const char *backup_path;     /* or NULL */
	int keyslot, new_keyslot;    /* or -1 */
	const char *volume_key_path; /* these two authorise an add-key instead of a passphrase */
	int token;                   /* or -1 */
	bool random_key; /* the keyslot's key is random, so it gets the least cost and a mark */
	bool new_key_is_typed;
	/* A step of an upgrade has this cost, and was shown and confirmed as a part of that. */
	const struct keyslot_cost *settled;
	const struct audit_policy *policy; /* of a retune's policy file, or NULL */
	enum priority priority;            /* if consent.priority is set */
	struct cost_spec cost;
	struct timing_spec timing;
	struct consent consent;
	bool dry_run;
	struct line request; /* these wishes in a few words, by which a second run is recognised */
};

enum passphrase_kind {
	PASSPHRASE_ONLY,
	PASSPHRASE_EXISTING, /* a new one follows */
	PASSPHRASE_NEW,
	PASSPHRASE_PIN, /* of a token */
};

/* How to reach the user. The last two are used only with consent.attended. */
struct dialog {
	int (*passphrase)(const void *context, enum passphrase_kind kind, struct secret *out);
	/* Returns 1 for yes, 0 for no, or a failure. */
	int (*ask)(const char *question);
	/* Fails unless the answer is yes. */
	int (*confirm)(const char *question);
	const void *context;
};

/* Gets the result of a write, or of a calibration that gave no cost to write. */
struct enroll_reporter {
	void (*report)(const void *context, struct timings *timings, const struct result *result);
	const void *context;
};

int enroll_retune(const struct enroll_spec *spec, const struct dialog *dialog,
		  const struct enroll_reporter *reporter);
int enroll_add_key(const struct enroll_spec *spec, const struct dialog *dialog,
		   const struct enroll_reporter *reporter);
int enroll_change_key(const struct enroll_spec *spec, const struct dialog *dialog,
		      const struct enroll_reporter *reporter);
