// SPDX-License-Identifier: GPL-2.0-or-later
#include "enroll/defaults.h"

#include <strings.h>

#include "base/message.h"
#include "report/notices.h"

/* LUKS2 takes no fewer iterations, and nobody waits for as many passes. */
#define PBKDF2_ITERATIONS_MIN 1000

bool defaults_cost_is_argon2s(const struct cost_spec *cost)
{
	return cost->memory_kib.count || cost->m_cost.count || cost->min_memory_kib ||
	       list_first(&cost->t_cost, UINT64_MAX) < PBKDF2_ITERATIONS_MIN ||
	       list_first(&cost->threads, 1) > 1;
}

/* A hash that GRUB computes at boot now is one that its core image holds. */
static const char *pbkdf2_keeping_hash(const struct job *job, const struct unlocker *unlocker)
{
	static const char *const kdfs[] = { "pbkdf2-sha1", "pbkdf2-sha512" };
	const struct keyslot *old = holding_reference(&job->holding);
	bool keeps = job->retunes && (unlocker_supports(unlocker, old) ||
				      text_equal(old->kdf.hash.text, old->digest_hash.text));

	/* FIPS mode takes no SHA-1 for a new keyslot. */
	for (size_t i = boot_is_fips(&job->boot); keeps && i < ARRAY_SIZE(kdfs); i++)
		if (strcasecmp(kdfs[i] + strlen("pbkdf2-"), old->kdf.hash.text) == 0)
			return kdfs[i];
	return "pbkdf2-" GRUB_CORE_HASH;
}

/* A cost that is Argon2's stays so. The policy then says why that cannot be written. */
static int choose_kdf(struct job *job)
{
	struct unlocker unlocker = unlocker_new(job->spec.timing.unlocker, &job->boot);
	struct cost_spec *cost = &job->spec.cost;
	const char *hash = holding_reference(&job->holding)->kdf.hash.text;
	bool is_for_grub = unlocker.kind == UNLOCKER_GRUB;
	bool grub_was_named = is_for_grub && job->spec.consent.unlocker;
	int r;

	if (!cost->kdfs && (grub_was_named ||
			    (unlocker_needs_pbkdf2(&unlocker) && !defaults_cost_is_argon2s(cost))))
		cost->kdfs = pbkdf2_keeping_hash(job, &unlocker);
	else if (!cost->kdfs)
		cost->kdfs = "argon2id";
	if (job->retunes && !unlocker_has_hash(&unlocker, hash)) {
		notice("%s lacks the hash %s, so the keyslot gets another.", unlocker.name.text,
		       hash);
		job->default_hash = GRUB_CORE_HASH;
	}
	cost->memory_follows_time = is_for_grub && !grub_was_named;
	r = job_make_request(job);
	return r < 0 ? r : job_fit_memory(job);
}

int defaults_turn_to_grub(struct job *job)
{
	job->spec.timing.unlocker = UNLOCKER_GRUB;
	job->spec.cost.kdfs = job->named_kdfs;
	return choose_kdf(job);
}

int defaults_follow_system(struct job *job)
{
	const struct secret *key = &job->volume.passphrase;
	bool by_grub = job->boot.grub == GRUB_OPENS && !job->spec.consent.unlocker;

	job->is_past_grub = by_grub && !unlocker_grub_takes_key(&job->boot, key->data, key->length);
	notice_boot(job->spec.system, &job->boot);
	if (by_grub && !job->is_past_grub)
		return defaults_turn_to_grub(job);
	if (by_grub) {
		notice("this key is binary, too long or has a line break, so it cannot be typed "
		       "at\nGRUB's prompt. Its keyslot is for Linux alone.%s",
		       job->boot.grub_build.has_argon2
			       ? " GRUB still spends time on it when\na passphrase is mistyped."
			       : "");
		job->spec.consent.unlocker = true;
	} else if (job->boot.grub == GRUB_OPENS && job->spec.timing.unlocker == UNLOCKER_HOST) {
		notice("--unlocker host overrides that, so the keyslot is not checked for GRUB.");
	}
	return job->spec.timing.unlocker == UNLOCKER_GRUB || job_kdf_is_open(job) ? choose_kdf(job)
										  : 0;
}
