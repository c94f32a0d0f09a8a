// SPDX-License-Identifier: GPL-2.0-or-later
#include "kdf/libcryptsetup.h"

#include <sys/mman.h>

#include "base/units.h"
#include "kdf/libraries.h"

#define METADATA_BYTES 16384
#define AF_STRIPES 4000
#define LEAST_PASSES 4
#define MAX_MEMORY_KIB (SIZE_MAX > UINT32_MAX ? 4 * KIB_PER_GIB : 4 * KIB_PER_GIB - 1)

static struct line last_error;
static int io_errno;
static struct label running_version = { LIBCRYPTSETUP_BUILD_VERSION }, running_backend;

/* The debug log is the only place where the loaded library names its version and backend. */
static void read_backend_line(const char *message)
{
	const char *backend = strstr(message, "Crypto backend (");
	const char *end = strstr(message, ") initialized");
	const char *version = strstr(message, "library version ");

	if (!backend || !end || !version || end < backend)
		return;
	backend += strlen("Crypto backend (");
	version += strlen("library version ");
	running_backend = label_printf("%.*s", (int)(end - backend), backend);
	running_version = label_printf("%.*s", (int)strcspn(version, "\n") - 1, version);
}

static bool is_io_error(int code)
{
	static const int codes[] = { EIO,    ENOSPC,  EDQUOT,    EFBIG,    EROFS,
				     ESTALE, ENODATA, EREMOTEIO, ENOMEDIUM };

	for (size_t i = 0; i < ARRAY_SIZE(codes); i++)
		if (code == codes[i])
			return true;
	return false;
}

static void on_log(int level, const char *message, void *unused)
{
	int length = (int)strcspn(message, "\n");

	(void)unused;
	/* The library's own code and message often hide a failed read or write. */
	if (level == CRYPT_LOG_ERROR && is_io_error(errno))
		io_errno = errno;

	/* Without the full stop, since the text goes inside our own sentences. */
	if (level == CRYPT_LOG_ERROR)
		last_error = line_printf("%.*s", length - (length && message[length - 1] == '.'),
					 message);
	else if (level == CRYPT_LOG_DEBUG)
		read_backend_line(message);
}

void libcryptsetup_capture_log(void)
{
	CLEANUP(libcryptsetup_free) struct crypt_device *context = NULL;

	crypt_set_log_callback(NULL, on_log, NULL);
	crypt_set_debug_level(CRYPT_DEBUG_ALL);
	if (crypt_init(&context, NULL) == 0)
		crypt_set_pbkdf_type(context, crypt_get_pbkdf_default(CRYPT_LUKS1));
	crypt_set_debug_level(CRYPT_DEBUG_NONE);
}

struct line libcryptsetup_error(int code)
{
	struct line error = *last_error.text ? last_error : line_printf("%s", strerror(-code));

	*last_error.text = '\0';
	return error;
}

void libcryptsetup_forget_errors(void)
{
	*last_error.text = '\0';
	errno = io_errno = 0;
}

int libcryptsetup_io_error(int code)
{
	if (io_errno)
		return io_errno;
	if (is_io_error(errno))
		return errno;
	return code == -EIO ? EIO : 0;
}

/* With OpenSSL's Argon2, version 2.7 returns -EINVAL for a failed allocation. */
int libcryptsetup_derivation_error(int code, const struct kdf_cost *cost)
{
	int saved_errno = errno;
	void *volatile memory = NULL;

	if (code != -EINVAL || !cost->memory_kib)
		return code;
	if (cost->memory_kib <= SIZE_MAX / 1024)
		memory = malloc((size_t)cost->memory_kib * 1024);
	if (!memory)
		code = -ENOMEM;
	free(memory);
	errno = saved_errno;
	return code;
}

const char *libcryptsetup_backend(void)
{
	return running_backend.text;
}

static const char *version(void)
{
	return running_version.text;
}

/* These two versions and their release candidates ignore the flag that asks for it. */
bool libcryptsetup_unlocks_take_turns(void)
{
	struct label release =
		label_printf("%.*s", (int)strspn(version(), "0123456789."), version());

	return !text_equal(release.text, "2.8.0") && !text_equal(release.text, "2.8.1");
}

static int init_on_fd(int fd, uint64_t bytes, struct crypt_device **out_context)
{
	struct label path = label_printf("/proc/self/fd/%d", fd);
	int r;

	if (fd < 0 || ftruncate(fd, (off_t)bytes) < 0)
		return fail(-ENOSYS, "cannot make a header in memory: %s", strerror(errno));
	if (access(path.text, F_OK) < 0)
		return fail(-ENOSYS,
			    "/proc is not mounted; kdfcal needs it to keep a header in memory");
	r = crypt_init(out_context, path.text);
	if (r < 0)
		return fail(-ENOSYS, "libcryptsetup: %s", libcryptsetup_error(r).text);
	return 0;
}

int libcryptsetup_init_in_memory(uint64_t bytes, int *out_fd, struct crypt_device **out_context)
{
	int fd = memfd_create("kdfcal", MFD_CLOEXEC);
	int r = init_on_fd(fd, bytes, out_context);

	if (r < 0)
		close_fd(&fd);
	else
		*out_fd = fd;
	return r;
}

/* Changes `cost` to what the library grants. */
static int ask_for_cost(struct crypt_device *context, const char *type, const char *hash,
			struct kdf_cost *cost)
{
	bool argon2 = !text_equal(type, CRYPT_KDF_PBKDF2);
	struct crypt_pbkdf_type forced = { .type = type,
					   .hash = hash,
					   .iterations = cost->t_cost,
					   .flags = CRYPT_PBKDF_NO_BENCHMARK };
	int r;

	if (argon2) {
		forced.max_memory_kb = (uint32_t)cost->memory_kib;
		forced.parallel_threads = cost->threads;
	}
	r = crypt_set_pbkdf_type(context, &forced);
	if (r < 0)
		return fail(-EDOM, "libcryptsetup refuses %s: %s", type,
			    libcryptsetup_error(r).text);
	if (argon2) {
		cost->memory_kib = crypt_get_pbkdf_type(context)->max_memory_kb;
		cost->threads = crypt_get_pbkdf_type(context)->parallel_threads;
	}
	return 0;
}

int libcryptsetup_force_cost(struct crypt_device *context, const char *type, const char *hash,
			     const struct kdf_cost *cost)
{
	struct kdf_cost granted = *cost;
	int r = ask_for_cost(context, type, hash, &granted);

	if (r < 0)
		return r;
	if (granted.threads != cost->threads)
		return fail_without(
			"--threads", -EINVAL,
			"libcryptsetup %s would lower %u threads to the %u CPUs online. Use "
			"--threads %u, or libcryptsetup 2.7 or later.",
			version(), cost->threads, granted.threads, granted.threads);
	if (granted.memory_kib != cost->memory_kib)
		return fail(-ENOMEM, "libcryptsetup %s would lower %s of memory to %s here",
			    version(), format_size(cost->memory_kib).text,
			    format_size(granted.memory_kib).text);
	return 0;
}

struct kdf_cost libcryptsetup_granted(const struct kdf_cost *asked)
{
	CLEANUP(libcryptsetup_free) struct crypt_device *context = NULL;
	struct kdf_cost granted = *asked;

	granted.t_cost = MAX(granted.t_cost, LEAST_PASSES);
	if (crypt_init(&context, NULL) == 0)
		ask_for_cost(context, CRYPT_KDF_ARGON2ID, "sha256", &granted);
	return granted;
}

/* Argon2 has no hash of its own, but its keyslot needs one for the anti-forensic stripes. */
static const char *hash_of(const struct kdf *kdf)
{
	return kdf->hash ?: "sha256";
}

int libcryptsetup_check_cost(const char *type, const char *hash, const struct kdf_cost *cost)
{
	CLEANUP(libcryptsetup_free) struct crypt_device *context = NULL;

	if (crypt_init(&context, NULL) < 0)
		return fail_no_memory();
	return libcryptsetup_force_cost(context, type, hash, cost);
}

/* The derived key encrypts the keyslot, so its length has to suit AES, alone or in XTS. */
uint32_t libcryptsetup_timeable_length(uint32_t length)
{
	if (length <= 32)
		return MAX(roundup(length, 8), 16);
	return length <= 48 ? 48 : 64;
}

static int check(const struct kdf *kdf, const struct kdf_cost *cost)
{
	if (cost->output_length != libcryptsetup_timeable_length(cost->output_length))
		return fail(-EDOM,
			    "libcryptsetup derives keys of 128, 192, 256, 384 or 512 bits, not %u",
			    cost->output_length * 8);
	return libcryptsetup_check_cost(kdf_luks_type(kdf), hash_of(kdf), cost);
}

uint64_t libcryptsetup_keyslot_bytes(uint32_t key_length)
{
	return roundup((uint64_t)key_length * AF_STRIPES, 4096);
}

int libcryptsetup_format_scratch(const struct kdf *kdf, const struct kdf_cost *cost, int *out_fd,
				 struct crypt_device **out_context)
{
	uint64_t keyslot_bytes = libcryptsetup_keyslot_bytes(cost->output_length);
	uint64_t header_bytes = 2 * METADATA_BYTES + keyslot_bytes;
	struct crypt_params_luks2 parameters = { .sector_size = 512 };
	const char *mode = cost->output_length < 32 ? "cbc-plain64" : "xts-plain64";
	int r = check(kdf, cost);

	if (r == 0)
		r = libcryptsetup_init_in_memory(header_bytes + 4096, out_fd, out_context);
	if (r == 0)
		r = libcryptsetup_force_cost(*out_context, kdf_luks_type(kdf), hash_of(kdf), cost);
	if (r < 0)
		return r;
	crypt_set_metadata_size(*out_context, METADATA_BYTES, keyslot_bytes);
	crypt_set_data_offset(*out_context, header_bytes / 512);
	r = crypt_format(*out_context, CRYPT_LUKS2, "aes", mode, NULL, NULL, cost->output_length,
			 &parameters);
	if (r < 0)
		return fail(-EDOM, "libcryptsetup cannot format a header: %s",
			    libcryptsetup_error(r).text);
	return libcryptsetup_force_cost(*out_context, kdf_luks_type(kdf), hash_of(kdf), cost);
}

/*
 * The library accepts no fewer than four passes, and may lower the memory by what is free just
 * now, of which a child that keeps its memory has less. But it runs any cost that its context
 * holds. So the context is set up for a small cost, and then given the real one. This header is
 * only timed and never stored. derive() checks what was run.
 */
static int prepare(const struct kdf *kdf, const struct kdf_cost *cost, struct kdf_data *data)
{
	static int fd = -1;
	struct crypt_device *context = NULL;
	struct crypt_pbkdf_type *held;
	struct kdf_cost accepted = *cost;
	int r;

	accepted.memory_kib = MIN(cost->memory_kib, KIB_PER_MIB);
	if (kdf->family != KDF_PBKDF2)
		accepted.t_cost = LEAST_PASSES;
	crypt_free(data->state);
	close_fd(&fd);
	fd = -1;
	r = libcryptsetup_format_scratch(kdf, &accepted, &fd, &context);
	data->state = context;
	if (r < 0)
		return r;
	held = (struct crypt_pbkdf_type *)crypt_get_pbkdf_type(context);
	held->iterations = cost->t_cost;
	held->max_memory_kb = (uint32_t)cost->memory_kib;
	return 0;
}

/* Adding a keyslot does the same work as opening one: KDF, anti-forensic stripes and digest. */
static int derive(const struct kdf *kdf, const struct kdf_cost *cost, struct kdf_data *data)
{
	struct crypt_pbkdf_type used = { 0 };
	int r = crypt_keyslot_add_by_volume_key(
		data->state, 0, NULL, 0, (const char *)data->password, data->password_length);

	r = libcryptsetup_derivation_error(r, cost);
	if (r == -ENOMEM)
		return fail(r, "libcryptsetup could not allocate %s",
			    format_size(cost->memory_kib).text);
	if (r >= 0)
		r = crypt_keyslot_get_pbkdf(data->state, 0, &used);
	if (r < 0)
		return fail(-EDOM, "%s failed in libcryptsetup: %s", kdf->name,
			    libcryptsetup_error(r).text);
	if (used.iterations != cost->t_cost)
		return fail(-EDOM, "libcryptsetup ran %s at t=%u instead of t=%u", kdf->name,
			    used.iterations, cost->t_cost);
	if (used.max_memory_kb != cost->memory_kib)
		return fail(-EDOM, "libcryptsetup ran %s with %s instead of %s", kdf->name,
			    format_size(used.max_memory_kb).text,
			    format_size(cost->memory_kib).text);
	return 0;
}

static const struct kdf *kdf_at(size_t index)
{
	static const struct kdf kdfs[] = {
		ARGON2_ROW("argon2id", KDF_ARGON2ID, kdf_libcryptsetup, LEAST_PASSES, 32,
			   MAX_MEMORY_KIB, 4),
		ARGON2_ROW("argon2i", KDF_ARGON2I, kdf_libcryptsetup, LEAST_PASSES, 32,
			   MAX_MEMORY_KIB, 4),
		PBKDF2_ROW("sha1", kdf_libcryptsetup, 1000),
		PBKDF2_ROW("sha256", kdf_libcryptsetup, 1000),
		PBKDF2_ROW("sha512", kdf_libcryptsetup, 1000),
	};

	return index < ARRAY_SIZE(kdfs) ? &kdfs[index] : NULL;
}

const struct kdf_library kdf_libcryptsetup = {
	.name = "libcryptsetup",
	.version = version,
	.kdf_at = kdf_at,
	.check = check,
	.prepare = prepare,
	.derive = derive,
	.hides_output = true,
};
