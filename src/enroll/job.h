// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "enroll/enroll.h"
#include "luks/volume.h"

/* The state of one add-key or retune. It must stay where it is once it is open. */
struct job {
	struct enroll_spec spec; /* with the answers given so far */
	const struct dialog *dialog;
	const struct enroll_reporter *reporter;
	struct timings timings;
	struct request request;
	struct volume volume;
	struct volume_boot boot;
	bool retunes;
	bool is_past_grub;        /* GRUB cannot be given the key */
	const char *default_hash; /* for Argon2's stripes, or NULL to keep the keyslot's */
	const char *named_kdfs;   /* the spec's, before any default */
	struct plan stored;       /* as the header has it, and so not to be trusted */
	struct holding holding;   /* what the existing passphrase opens; valid until the write */
	uint32_t key_length;      /* of the key that the new keyslot derives */
	struct result result;
	bool calibrated;
};

/* Checks the spec, the device and the memory. It asks for nothing and measures nothing. */
int job_open(const struct enroll_spec *spec, const struct dialog *dialog,
	     const struct enroll_reporter *reporter, struct job *job);
void job_close(struct job *job);

/* Makes the job's timings and request from its spec, in place of any that it had. */
int job_make_request(struct job *job);

/* Lets the memory give way to what fits, and forgets any calibration. */
int job_fit_memory(struct job *job);

/* Fails, after reporting the result, if that has no cost that can be written. */
int job_check_result(struct job *job);

static inline const struct header *job_header(const struct job *job)
{
	return volume_header(&job->volume);
}

/* Whether the system's files have a say in the KDF, which is then chosen once the key is known. */
static inline bool job_kdf_is_open(const struct job *job)
{
	return job->boot.grub == GRUB_OPENS || boot_is_fips(&job->boot);
}

static inline const char *job_path(const struct job *job)
{
	return job->boot.location.header_path.text;
}

/* Tries the volume's current passphrase, on keyslots that fit in memory here. */
struct key_test job_key_test(struct job *job);
