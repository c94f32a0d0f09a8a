// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Runs one derivation in GRUB's x86-64 EFI modules, which grub_time.py links with this file, and
 * prints its CPU time in milliseconds and the key.
 * Usage: grub_boot_code HASH|argon2id T_COST MEMORY_KIB CPU_FEATURES
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KEY_BYTES 64
#define ARGON2ID 2
#define HEAP_SPARE_BYTES (16 << 20)

/* GRUB's own, and the modules' grub_mod_init() under the names that grub_time.py gives them. */
void grub_mm_init_region(void *start, size_t size);
const void *grub_crypto_lookup_md_by_name(const char *name);
int grub_crypto_pbkdf2(const void *hash, const char *password, size_t password_length,
		       const char *salt, size_t salt_length, unsigned int iterations, void *key,
		       size_t key_length);
__attribute__((weak)) int
grub_crypto_argon2(int variant, const unsigned long *costs, unsigned int cost_count,
		   const void *password, size_t password_length, const void *salt,
		   size_t salt_length, const void *pepper, size_t pepper_length,
		   const void *associated, size_t associated_length, size_t key_length, void *key);
void init_gcry_sha1(void *module);
void init_gcry_sha256(void *module);
void init_gcry_sha512(void *module);

static bool cpu_features;

/* GRUB turns the features on with privileged instructions. Linux has done that already. */
bool grub_gcry_hwf_enabled(void);
bool grub_gcry_hwf_enabled(void)
{
	return cpu_features;
}

static double cpu_ms(void)
{
	struct timespec time = { 0 };

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
	return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static int derive(const char *kdf, unsigned long t_cost, unsigned long memory_kib, void *key)
{
	static const char password[] = "passphrase", salt[] = "a salt of thirty-two characters.";
	const unsigned long costs[] = { KEY_BYTES, t_cost, memory_kib, 1 };

	if (strcmp(kdf, "argon2id") != 0)
		return grub_crypto_pbkdf2(grub_crypto_lookup_md_by_name(kdf), password,
					  strlen(password), salt, strlen(salt),
					  (unsigned int)t_cost, key, KEY_BYTES);
	return !grub_crypto_argon2 ||
	       grub_crypto_argon2(ARGON2ID, costs, 4, password, strlen(password), salt,
				  strlen(salt), NULL, 0, NULL, 0, KEY_BYTES, key);
}

int main(int argc, char **argv)
{
	unsigned long memory_kib = argc == 5 ? strtoul(argv[3], NULL, 10) : 0;
	size_t heap_bytes = memory_kib * 1024 + HEAP_SPARE_BYTES;
	char *heap = argc == 5 ? malloc(heap_bytes) : NULL;
	unsigned char key[KEY_BYTES];
	double start_ms;

	if (!heap)
		return EXIT_FAILURE;
	/* At boot no page has to be faulted in. */
	memset(heap, 1, heap_bytes);
	grub_mm_init_region(heap, heap_bytes);
	cpu_features = *argv[4] == '1';
	init_gcry_sha1(NULL);
	init_gcry_sha256(NULL);
	init_gcry_sha512(NULL);
	start_ms = cpu_ms();
	if (derive(argv[1], strtoul(argv[2], NULL, 10), memory_kib, key) != 0)
		return EXIT_FAILURE;
	printf("%f ", cpu_ms() - start_ms);
	for (size_t i = 0; i < sizeof(key); i++)
		printf("%02x", key[i]);
	putchar('\n');
	return EXIT_SUCCESS;
}
