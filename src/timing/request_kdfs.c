// SPDX-License-Identifier: GPL-2.0-or-later
/* Which KDFs a request times, and with how many threads. */
#include "base/message.h"
#include "system/passwords.h"
#include "timing/request.h"

/* pam_unix replaces a cost beyond these, in its support.c. */
#define YESCRYPT_FACTOR_MIN 3
#define YESCRYPT_FACTOR_MAX 11
#define SHA_ROUNDS_MAX 9999999

static const char *kdf_names(const struct cost_spec *spec, const struct timings *timings)
{
	if (spec->pbkdf2_hash)
		return "pbkdf2";
	if (spec->kdfs)
		return spec->kdfs;
	if (spec->use.in_login_defs)
		return "yescrypt";
	return timings->spec.opener == OPENER_GRUB ? "pbkdf2-sha256" : "argon2id";
}

/* login.defs has one factor for yescrypt, which doubles memory and time together. */
static int restrict_to_login_defs(const struct cost_spec *spec, struct timings *timings,
				  struct kdf *kdf)
{
	struct timing_source source = timings_source(timings);
	struct line limit;
	uint64_t room_kib = source.room_kib(source.context, kdf, &limit);
	int r;

	if (kdf->family != KDF_YESCRYPT && kdf->family != KDF_BCRYPT &&
	    kdf->family != KDF_SHA512CRYPT)
		return fail(
			-EINVAL,
			"login.defs cannot express %s; it takes yescrypt, bcrypt and sha512crypt",
			kdf->name);
	if (kdf->family == KDF_SHA512CRYPT)
		kdf->scale.max_t_cost = SHA_ROUNDS_MAX;
	r = passwords_check_method(&timings->spec.system->root, kdf->family);
	if (r < 0 || kdf->family != KDF_YESCRYPT)
		return r;
	if (spec->memory_kib.count || spec->m_cost.count || !timings->source.is_this_one)
		return fail(-EINVAL,
			    "in login.defs one factor sets yescrypt's memory and time, so --mem, "
			    "--m-cost and --profile do not apply; --unlock-mem sets a ceiling");
	kdf->memory = MEMORY_NONE;
	kdf->min_memory_kib = kdf->max_memory_kib = 0;
	kdf->scale =
		(struct scale){ SCALE_EXPONENTIAL, YESCRYPT_FACTOR_MIN, YESCRYPT_FACTOR_MAX, 2 };
	while (UINT64_C(1) << YESCRYPT_LOG2_KIB(kdf->scale.max_t_cost) > room_kib)
		if (--kdf->scale.max_t_cost < YESCRYPT_FACTOR_MIN)
			return fail(-ENOMEM,
				    "the least yescrypt factor that PAM takes needs 4 MiB, which "
				    "is more than %s allows",
				    limit.text);
	return 0;
}

static int restrict_to_use(const struct cost_spec *spec, struct timings *timings, struct kdf *kdf)
{
	bool for_grub = timings->spec.opener == OPENER_GRUB;
	const struct kdf *as_unlocked;
	int r;

	if (spec->auto_memory && kdf->memory != MEMORY_KIB && kdf->memory != MEMORY_NONE)
		return fail(-EINVAL, "--mem auto is for Argon2; give %s a size", kdf->name);
	if (spec->use.in_login_defs)
		return restrict_to_login_defs(spec, timings, kdf);
	if (!spec->use.in_keyslot && !for_grub)
		return 0;
	r = unlock_kdfs_restrict(kdf);
	if (r == 0 && spec->use.lacks_hash && kdf->hash && !text_equal(kdf->hash, "sha256"))
		return fail(-EINVAL, "%s cannot name a hash, so its PBKDF2 is pbkdf2-sha256",
			    spec->use.name.text);
	if (r < 0 || (!for_grub && !spec->pbkdf2_hash))
		return r;
	r = timings_unlock_kdf(timings, kdf->family, spec->pbkdf2_hash ?: kdf->hash, &as_unlocked);
	if (r == 0)
		*kdf = *as_unlocked;
	return r;
}

static int check_combinations(const struct cost_spec *spec, const struct timings *timings)
{
	bool for_grub = timings->spec.opener == OPENER_GRUB;

	if (spec->verify && timings_check_verifiable(timings) < 0)
		return -EINVAL;
	if (spec->t_cost.count && spec->target_ms.count)
		return fail(-EINVAL, "--t-cost and --target both set the time cost; give one");
	if (spec->auto_memory && spec->t_cost.count)
		return fail(-EINVAL,
			    "--mem auto goes by the time, so it takes --target, not --t-cost");
	if (spec->m_cost.count && spec->min_memory_kib)
		return fail(-EINVAL,
			    "--m-cost fixes the memory, so --min-mem cannot lower it; use --mem");
	if (spec->threads.count > 1)
		return fail(-EINVAL,
			    "--threads takes one number here; 'kdfcal sweep' takes a list");
	if (spec->key_bits % 8)
		return fail(-EINVAL, "--key-size is in bits, and must be a multiple of 8");
	if (spec->libraries && for_grub)
		return fail(-EINVAL,
			    "--unlocker grub is timed through libgcrypt, so --impl does not apply");
	if (spec->use.in_login_defs && (spec->use.in_keyslot || for_grub))
		return fail(-EINVAL, "--format login.defs is for passwords, not keyslots");
	return 0;
}

/* A profile that has not measured the list's shared library may have the KDF's default. */
static void follow_profile(const struct timed_machine *source, struct kdf *kdf)
{
	CLEANUP(list_free) struct list sizes = { 0 };
	uint32_t threads = 0;

	if (kdf->stands_in && source->defaults(source->times.context, kdf, &threads, &sizes) < 0)
		*kdf = *registry_find(kdf->name, NULL);
}

int request_select_kdfs(const struct cost_spec *spec, struct timings *timings, struct request *out)
{
	struct kdf_selection *selection = &out->selection;
	int r = check_combinations(spec, timings);

	if (r == 0)
		r = registry_select(kdf_names(spec, timings), spec->libraries, selection);
	for (size_t i = 0; r == 0 && i < selection->count; i++) {
		follow_profile(&timings->source, &selection->kdfs[i]);
		r = restrict_to_use(spec, timings, &selection->kdfs[i]);
	}
	return r;
}

/* Kickstart has no option for threads: its installer asks libcryptsetup for four. */
static int use_granted_threads(const struct cost_spec *spec, const struct timed_machine *source,
			       uint32_t *threads)
{
	uint32_t granted = source->granted_threads(source->times.context, *threads);

	if (*threads != granted && (spec->threads.count || !source->is_this_one))
		return fail(-EINVAL, "kickstart cannot set threads, and will get %u, not %u",
			    granted, *threads);
	*threads = granted;
	return 0;
}

int request_choose_threads(const struct cost_spec *spec, const struct timings *timings,
			   const struct kdf *kdf, bool in_list, uint32_t *threads)
{
	*threads = (uint32_t)list_first(&spec->threads, *threads);
	if (kdf->max_threads > 1 && spec->use.lacks_threads)
		return use_granted_threads(spec, &timings->source, threads);
	if (kdf->max_threads > 1 || *threads == 1)
		return 0;
	if (!in_list)
		return fail(-EINVAL, "%s in %s runs on one thread, not %u", kdf->name,
			    kdf->library->name, *threads);
	notice("%s in %s runs on one thread, so --threads does not apply to it.", kdf->name,
	       kdf->library->name);
	*threads = 1;
	return 0;
}
