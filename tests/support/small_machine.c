// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Preloaded, this makes a small machine without swap of any. SMALL_MEMINFO names the file that
 * stands in for /proc/meminfo. Of its MemAvailable, all is free that this process does not hold.
 *
 * It can also upset the second keyslot that a process writes, which in a measuring child is the
 * first warm run. SMALL_SIGNAL is raised then, or SMALL_HOARD_KIB are taken from the allocator.
 */
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <libcryptsetup.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static const char *redirect(const char *path)
{
	const char *stand_in = getenv("SMALL_MEMINFO");

	return stand_in && strcmp(path, "/proc/meminfo") == 0 ? stand_in : path;
}

FILE *fopen(const char *path, const char *mode)
{
	return NEXT(fopen)(redirect(path), mode);
}

static int open_with(__typeof__(open) *next, const char *path, int flags, va_list rest)
{
	mode_t mode = 0;

	if (flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE)
		mode = va_arg(rest, mode_t);
	return next(redirect(path), flags, mode);
}

int open(const char *path, int flags, ...)
{
	va_list rest;
	int fd;

	va_start(rest, flags);
	fd = open_with(NEXT(open), path, flags, rest);
	va_end(rest);
	return fd;
}

#ifdef __GLIBC__
FILE *fopen64(const char *path, const char *mode)
{
	return NEXT(fopen64)(redirect(path), mode);
}

int open64(const char *path, int flags, ...)
{
	va_list rest;
	int fd;

	va_start(rest, flags);
	fd = open_with(NEXT(open64), path, flags, rest);
	va_end(rest);
	return fd;
}
#endif

static long pages_in(const char *path, const char *key)
{
	FILE *file = fopen(path, "re");
	char line[256];
	long kib = 0;

	if (!file)
		abort();
	while (fgets(line, sizeof(line), file))
		if (strncmp(line, key, strlen(key)) == 0)
			kib = strtol(line + strlen(key), NULL, 10);
	fclose(file);
	return kib / (getpagesize() / 1024);
}

long sysconf(int name)
{
	if (name == _SC_PHYS_PAGES)
		return pages_in("/proc/meminfo", "MemTotal:");
	if (name == _SC_AVPHYS_PAGES)
		return pages_in("/proc/meminfo", "MemAvailable:") -
		       pages_in("/proc/self/status", "RssAnon:");
	return NEXT(sysconf)(name);
}

int crypt_keyslot_add_by_volume_key(struct crypt_device *cd, int keyslot, const char *volume_key,
				    size_t volume_key_size, const char *passphrase,
				    size_t passphrase_size)
{
	const char *signal_number = getenv("SMALL_SIGNAL"), *hoard_kib = getenv("SMALL_HOARD_KIB");
	static void *volatile hoard;
	static int calls;

	calls++;
	if (calls == 2 && signal_number)
		raise((int)strtol(signal_number, NULL, 10));
	if (calls == 2 && hoard_kib && !hoard)
		hoard = malloc(strtoul(hoard_kib, NULL, 10) * 1024);
	return NEXT(crypt_keyslot_add_by_volume_key)(cd, keyslot, volume_key, volume_key_size,
						     passphrase, passphrase_size);
}
