// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Preloaded into kdfcal, this counts the writes and syncs to the file FAULT_PATH and spoils number
 * FAULT_AT as FAULT_KIND says. The kinds "read-once" and "read-always" count the reads instead,
 * and "kill-deriving" and "stop-deriving" the library's calls that derive a key.
 * It appends a letter for each to FAULT_LOG, and each write and sync in full to FAULT_JOURNAL.
 */
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <libcryptsetup.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum fault {
	NONE,
	TEAR,
	ERROR,
	LOSE
};

static bool is_target(int fd)
{
	const char *path = getenv("FAULT_PATH");
	struct stat64 target, file;

	/* The library reads /dev/urandom thousands of times, so that is ruled out first. */
	return path && fstat64(fd, &file) == 0 && !S_ISCHR(file.st_mode) &&
	       stat64(path, &target) == 0 && target.st_dev == file.st_dev &&
	       target.st_ino == file.st_ino;
}

static bool is_kind(const char *kind)
{
	return strcmp(getenv("FAULT_KIND") ?: "", kind) == 0;
}

static bool counts_reads(void)
{
	return is_kind("read-once") || is_kind("read-always");
}

static bool counts_derivations(void)
{
	return is_kind("kill-deriving") || is_kind("stop-deriving");
}

static long number_in(const char *variable)
{
	return strtol(getenv(variable) ?: "0", NULL, 10);
}

static void append(const char *variable, const void *data, size_t length)
{
	const char *path = getenv(variable);
	int fd;

	if (!path)
		return;
	fd = open(path, O_WRONLY | O_APPEND | O_CREAT, 0600);
	if (fd < 0 || syscall(SYS_write, fd, data, length) != (long)length)
		abort();
	close(fd);
}

/* A record is a little-endian offset and length, and the bytes. A sync has the offset -1. */
static void record(int64_t offset, const void *data, size_t length)
{
	const uint64_t head[] = { htole64((uint64_t)offset), htole64(length) };

	append("FAULT_JOURNAL", head, sizeof(head));
	if (length > 0)
		append("FAULT_JOURNAL", data, length);
}

/* From here on, stderr is a pipe whose reader has gone. */
static void break_stderr(void)
{
	int ends[2];

	if (pipe(ends) < 0 || dup2(ends[1], STDERR_FILENO) < 0)
		abort();
	close(ends[0]);
	close(ends[1]);
}

static enum fault next_fault(int fd, const void *buffer, size_t length)
{
	static long count;

	if (!is_target(fd))
		return NONE;
	append("FAULT_LOG", buffer ? "w" : "s", 1);
	record(buffer ? lseek64(fd, 0, SEEK_CUR) : -1, buffer, length);
	if (counts_reads() || counts_derivations() || ++count != number_in("FAULT_AT"))
		return NONE;
	if (is_kind("kill") || is_kind("stop"))
		raise(is_kind("kill") ? SIGKILL : SIGSTOP);
	if (is_kind("signal"))
		kill(getpid(), (int)number_in("FAULT_SIGNAL"));
	if (is_kind("pipe"))
		break_stderr();
	return is_kind("tear") ? TEAR : is_kind("error") ? ERROR : is_kind("lose") ? LOSE : NONE;
}

ssize_t write(int fd, const void *buffer, size_t length)
{
	switch (next_fault(fd, buffer, length)) {
	case TEAR:
		/* In the middle of a sector, which is worse than what disks promise. */
		fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) & ~O_DIRECT);
		syscall(SYS_write, fd, buffer, length > 4096 ? length / 16 + 3 : length / 16);
		return raise(SIGKILL);
	case ERROR:
		errno = EIO;
		return -1;
	case LOSE:
		lseek64(fd, (off64_t)length, SEEK_CUR);
		return (ssize_t)length;
	default:
		return syscall(SYS_write, fd, buffer, length);
	}
}

/* No test cuts the power, so a real sync would only be slow. */
int fsync(int fd)
{
	if (next_fault(fd, NULL, 0) != ERROR)
		return 0;
	errno = EIO;
	return -1;
}

int fdatasync(int fd)
{
	return fsync(fd);
}

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

/* The library has loaded the header by now, and writes nothing until it has derived the key. */
static void begin_derivation(void)
{
	static long count;

	if (!counts_derivations())
		return;
	append("FAULT_LOG", "d", 1);
	if (++count == number_in("FAULT_AT"))
		raise(is_kind("kill-deriving") ? SIGKILL : SIGSTOP);
}

int crypt_volume_key_get(struct crypt_device *cd, int keyslot, char *volume_key,
			 size_t *volume_key_size, const char *passphrase, size_t passphrase_size)
{
	begin_derivation();
	return NEXT(crypt_volume_key_get)(cd, keyslot, volume_key, volume_key_size, passphrase,
					  passphrase_size);
}

int crypt_keyslot_add_by_volume_key(struct crypt_device *cd, int keyslot, const char *volume_key,
				    size_t volume_key_size, const char *passphrase,
				    size_t passphrase_size)
{
	begin_derivation();
	return NEXT(crypt_keyslot_add_by_volume_key)(cd, keyslot, volume_key, volume_key_size,
						     passphrase, passphrase_size);
}

int crypt_keyslot_change_by_passphrase(struct crypt_device *cd, int keyslot_old, int keyslot_new,
				       const char *passphrase, size_t passphrase_size,
				       const char *new_passphrase, size_t new_passphrase_size)
{
	begin_derivation();
	return NEXT(crypt_keyslot_change_by_passphrase)(cd, keyslot_old, keyslot_new, passphrase,
							passphrase_size, new_passphrase,
							new_passphrase_size);
}

static bool read_fails(int fd)
{
	static long count;
	static int enabled = -1;
	long at;

	if (enabled < 0)
		enabled = counts_reads();
	if (!enabled || !is_target(fd))
		return false;
	at = number_in("FAULT_AT");
	append("FAULT_LOG", "r", 1);
	count++;
	if (at == 0 || count < at || (count > at && is_kind("read-once")))
		return false;
	errno = EIO;
	return true;
}

ssize_t read(int fd, void *buffer, size_t length)
{
	return read_fails(fd) ? -1 : syscall(SYS_read, fd, buffer, length);
}

/* Through preadv(), because each 32-bit system passes the offset to the kernel in its own way. */
ssize_t pread(int fd, void *buffer, size_t length, off_t offset)
{
	return read_fails(fd) ? -1 : preadv(fd, &(struct iovec){ buffer, length }, 1, offset);
}

#ifdef __GLIBC__
ssize_t pread64(int fd, void *buffer, size_t length, off64_t offset)
{
	return read_fails(fd) ? -1 : preadv64(fd, &(struct iovec){ buffer, length }, 1, offset);
}

/* Code built with _FORTIFY_SOURCE calls these, under the names that glibc gives them. */
ssize_t checked_read(int fd, void *buffer, size_t length, size_t room) __asm__("__read_chk");
ssize_t checked_pread(int fd, void *buffer, size_t length, off_t offset,
		      size_t room) __asm__("__pread_chk");
ssize_t checked_pread64(int fd, void *buffer, size_t length, off64_t offset,
			size_t room) __asm__("__pread64_chk");

ssize_t checked_read(int fd, void *buffer, size_t length, size_t room)
{
	if (length > room)
		abort();
	return read(fd, buffer, length);
}

ssize_t checked_pread64(int fd, void *buffer, size_t length, off64_t offset, size_t room)
{
	if (length > room)
		abort();
	return pread64(fd, buffer, length, offset);
}

ssize_t checked_pread(int fd, void *buffer, size_t length, off_t offset, size_t room)
{
	return checked_pread64(fd, buffer, length, offset, room);
}
#endif
