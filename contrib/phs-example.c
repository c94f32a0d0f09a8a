// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * libargon2's Argon2id behind the Password Hashing Competition's interface:
 *
 *   cc -shared -fPIC -o example.so phs-example.c -largon2
 *   kdfcal --kdf phs:example.so --mem 100M --target 1s
 *
 * kdfcal finds out by itself what the two costs mean. Both functions return 0 on success.
 */
#include <argon2.h>

int PHS(void *out, size_t out_length, const void *in, size_t in_length, const void *salt,
	size_t salt_length, unsigned int t_cost, unsigned int m_cost);

/* Optional: with it, --threads applies. */
int PHSx(void *out, size_t out_length, const void *in, size_t in_length, const void *salt,
	 size_t salt_length, unsigned int t_cost, unsigned int m_cost, unsigned int threads);

int PHSx(void *out, size_t out_length, const void *in, size_t in_length, const void *salt,
	 size_t salt_length, unsigned int t_cost, unsigned int m_cost, unsigned int threads)
{
	return argon2id_hash_raw(t_cost, m_cost, threads, in, in_length, salt, salt_length, out,
				 out_length);
}

int PHS(void *out, size_t out_length, const void *in, size_t in_length, const void *salt,
	size_t salt_length, unsigned int t_cost, unsigned int m_cost)
{
	return PHSx(out, out_length, in, in_length, salt, salt_length, t_cost, m_cost, 1);
}
