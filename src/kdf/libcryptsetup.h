// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <libcryptsetup.h>

#include "kdf/kdf.h"

static inline void libcryptsetup_free(struct crypt_device **context)
{
	crypt_free(*context);
}

/* Keeps the library's notices off stdout. Call it before anything else in the library. */
void libcryptsetup_capture_log(void);

/* The library's latest error message, once, or else the text of the code that it returned. */
struct line libcryptsetup_error(int code);

/* Call this before the library reads or writes a device, and the next straight after it failed. */
void libcryptsetup_forget_errors(void);

/* The errno of the read or write behind the failure `code`, or 0 if it has another cause. */
int libcryptsetup_io_error(int code);

/* Turns the `code` of a failed derivation at this cost into -ENOMEM, if that was the cause. */
int libcryptsetup_derivation_error(int code, const struct kdf_cost *cost);

/* Opens a context on a new, sparse file in memory. On success the caller closes `out_fd`. */
int libcryptsetup_init_in_memory(uint64_t bytes, int *out_fd, struct crypt_device **out_context);

/*
 * Makes `cost` that of the next keyslot, and `hash` its AF and PBKDF2 hash. Fails where the
 * library would lower the memory (-ENOMEM) or the threads (-EINVAL).
 */
int libcryptsetup_force_cost(struct crypt_device *context, const char *type, const char *hash,
			     const struct kdf_cost *cost);

/* The same test, without a context. */
int libcryptsetup_check_cost(const char *type, const char *hash, const struct kdf_cost *cost);

/* The least key length from `length` up that can be timed, or else the greatest. */
uint32_t libcryptsetup_timeable_length(uint32_t length);

/* What the library would really give an Argon2 keyslot that asks for `asked`, here and now. */
struct kdf_cost libcryptsetup_granted(const struct kdf_cost *asked);

/* The space that a keyslot takes for a volume key of this many bytes. */
uint64_t libcryptsetup_keyslot_bytes(uint32_t key_length);

/* A LUKS2 header in memory, with room for one keyslot, which will get `cost`. */
int libcryptsetup_format_scratch(const struct kdf *kdf, const struct kdf_cost *cost, int *out_fd,
				 struct crypt_device **out_context);

/* Whether the loaded version can make the memory-hard unlocks of a boot wait for each other. */
bool libcryptsetup_unlocks_take_turns(void);

/* The cryptographic backend, or "" if the library does not name it. */
const char *libcryptsetup_backend(void);
