// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Preloaded into kdfcal, this counts the writes and syncs to the file FAULT_PATH and spoils number
 * FAULT_AT as FAULT_KIND says. It appends a letter for each to FAULT_LOG.
 */
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS
#undef _FORTIFY_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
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

	return path && stat64(path, &target) == 0 && fstat64(fd, &file) == 0 &&
	       target.st_dev == file.st_dev && target.st_ino == file.st_ino;
}

static enum fault next_fault(int fd, char letter)
{
	static long count;
	const char *kind = getenv("FAULT_KIND") ?: "", *log = getenv("FAULT_LOG");

	if (!is_target(fd))
		return NONE;
	if (log) {
		int log_fd = open(log, O_WRONLY | O_APPEND | O_CREAT, 0600);

		syscall(SYS_write, log_fd, &letter, 1);
		close(log_fd);
	}
	if (++count != strtol(getenv("FAULT_AT") ?: "0", NULL, 10))
		return NONE;
	if (strcmp(kind, "kill") == 0 || strcmp(kind, "stop") == 0) {
		raise(*kind == 'k' ? SIGKILL : SIGSTOP);
		return NONE;
	}
	return strcmp(kind, "tear") == 0 ? TEAR : strcmp(kind, "error") == 0 ? ERROR : LOSE;
}

ssize_t write(int fd, const void *buffer, size_t length)
{
	switch (next_fault(fd, 'w')) {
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
	if (next_fault(fd, 's') != ERROR)
		return 0;
	errno = EIO;
	return -1;
}

int fdatasync(int fd)
{
	return fsync(fd);
}
