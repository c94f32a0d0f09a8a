// SPDX-License-Identifier: GPL-2.0-or-later
/* Which KDFs a request times, and with how many threads. */
#include "base/message.h"
#include "cli/commands.h"
#include "cli/request.h"
#include "kdf/libcryptsetup.h"

#define KICKSTART_THREADS 4
#define YESCRYPT_FACTOR_MAX 11

static const char *default_kdf(const struct options *options)
{
	if (format_is(options->format, "login.defs"))
		return "yescrypt";
	return unlocker_is_grub(options) ? "pbkdf2-sha256" : "argon2id";
}

/* login.defs has one factor for yescrypt, which doubles memory and time together. */
static int restrict_to_login_defs(struct timings *timings, struct kdf *kdf)
{
	const struct options *options = timings->options;
	struct timing_source source = timings_source(timings);
	struct line limit;
	uint64_t room_kib = source.room_kib(source.context, kdf, &limit);

	if (kdf->family != KDF_YESCRYPT && kdf->family != KDF_BCRYPT &&
	    kdf->family != KDF_SHA512CRYPT)
		return fail(
			-EINVAL,
			"login.defs cannot express %s; it takes yescrypt, bcrypt and sha512crypt",
			kdf->name);
	if (kdf->family != KDF_YESCRYPT)
		return 0;
	if (options->memory_kib.count || options->m_cost.count || options->profiles.count)
		return fail(-EINVAL, "in login.defs one factor sets yescrypt's memory and time, so "
				     "--mem, --m-cost and\n"
				     "--profile do not apply; --unlock-mem sets a ceiling");
	kdf->memory = MEMORY_NONE;
	kdf->min_memory_kib = kdf->max_memory_kib = 0;
	kdf->scale = (struct scale){ SCALE_EXPONENTIAL, 1, YESCRYPT_FACTOR_MAX, 2 };
	while (kdf->scale.max_t_cost > 1 &&
	       UINT64_C(1) << YESCRYPT_LOG2_KIB(kdf->scale.max_t_cost) > room_kib)
		kdf->scale.max_t_cost--;
	return 0;
}

static int restrict_to_use(struct timings *timings, struct kdf *kdf)
{
	const struct options *options = timings->options;
	const struct kdf *as_unlocked;
	int r;

	if (format_is(options->format, "login.defs"))
		return restrict_to_login_defs(timings, kdf);
	if (!options->format->for_keyslots && !(options->command->bit & WRITES) &&
	    !unlocker_is_grub(options))
		return 0;
	r = unlocker_restrict_to_keyslots(kdf);
	if (r == 0 && options->format->lacks_hash && kdf->hash && !text_equal(kdf->hash, "sha256"))
		return fail(-EINVAL,
			    "--format %s cannot name a hash, so its PBKDF2 is pbkdf2-sha256",
			    options->format->name);
	if (r < 0 || !unlocker_is_grub(options))
		return r;
	r = unlocker_kdf(options, &timings->unlocker, kdf->family, kdf->hash, &as_unlocked);
	if (r == 0)
		*kdf = *as_unlocked;
	return r;
}

int request_select_kdfs(struct timings *timings, struct kdf_selection *out)
{
	const struct options *options = timings->options;
	int r;

	if (options->impl && unlocker_is_grub(options))
		return fail(-EINVAL,
			    "--unlocker grub is timed through libgcrypt, so --impl does not apply");
	if (format_is(options->format, "login.defs") &&
	    (options->command->bit & WRITES || unlocker_is_grub(options)))
		return fail(-EINVAL, "--format login.defs is for passwords, not keyslots");
	r = registry_select(options->kdf ?: default_kdf(options), options->impl, out);
	for (size_t i = 0; r == 0 && i < out->count; i++)
		r = restrict_to_use(timings, &out->kdfs[i]);
	if (r < 0)
		return r;
	/* A profile answers for a phs: library without loading it. */
	for (size_t i = 0; timings->profiles.count && i < out->count; i++)
		if (out->kdfs[i].family == KDF_PHS)
			out->kdfs[i].max_threads = KDF_THREADS_MAX;
	return timings->profiles.count
		       ? 0
		       : plugins_explore(options, &timings->machine, out, &timings->plugins);
}

/* Kickstart has no option for threads: its installer asks libcryptsetup for four. */
static int kickstart_threads(const struct timings *timings, uint32_t *threads)
{
	const struct kdf_cost asked = { .memory_kib = KIB_PER_MIB, .threads = KICKSTART_THREADS };
	uint32_t real = libcryptsetup_granted(&asked).threads;

	if (timings->profiles.count) {
		uint64_t cpus = (uint64_t)json_get_count(timings->profiles.all[0].machine, "cpus");

		real = *threads >= MIN(cpus, KICKSTART_THREADS)
			       ? *threads
			       : (uint32_t)MIN(cpus, KICKSTART_THREADS);
	}
	if (*threads != real && (timings->options->threads.count || timings->profiles.count))
		return fail(-EINVAL, "kickstart cannot set threads, and will get %u, not %u", real,
			    *threads);
	*threads = real;
	return 0;
}

int request_choose_threads(const struct timings *timings, const struct kdf *kdf, bool in_list,
			   uint32_t *out_threads)
{
	const struct options *options = timings->options;
	uint32_t by_default =
		kdf->serial ? 1 : MIN(machine_default_threads(&timings->machine), kdf->max_threads);
	int r = timings->profiles.count ? profiles_threads(&timings->profiles, kdf, &by_default)
					: 0;

	if (r < 0)
		return r;
	*out_threads = (uint32_t)list_first(&options->threads, by_default);
	if (kdf->max_threads > 1)
		return format_is(options->format, "kickstart")
			       ? kickstart_threads(timings, out_threads)
			       : 0;
	if (*out_threads == 1)
		return 0;
	if (!in_list)
		return fail(-EINVAL, "%s in %s runs on one thread, not %u", kdf->name,
			    kdf->library->name, *out_threads);
	notice("%s in %s runs on one thread, so --threads does not apply to it.", kdf->name,
	       kdf->library->name);
	*out_threads = 1;
	return 0;
}
