// SPDX-License-Identifier: GPL-2.0-or-later
#include "luks/backup.h"

#include <fcntl.h>
#include <libgen.h>
#include <linux/fs.h>
#include <sys/syscall.h>

#include "kdf/libcryptsetup.h"
#include "luks/backups.h"
#include "luks/edit.h"

static int refuse(const char *path, const char *cause)
{
	return fail(-ENOSYS, "cannot write the header backup %s: %s", path, cause);
}

static bool sync_path(const char *path)
{
	CLEANUP(close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd >= 0 && fsync(fd) == 0;
}

static bool sync_with_name(const char *path)
{
	return sync_path(path) && sync_path(dirname(strdupa(path)));
}

static bool publish(const char *partial, const char *path)
{
	if (!sync_path(partial))
		return false;
	/* Some file systems can only do one of the two. musl has no renameat2(). */
	if (syscall(SYS_renameat2, AT_FDCWD, partial, AT_FDCWD, path, RENAME_NOREPLACE) < 0 &&
	    (link(partial, path) < 0 || unlink(partial) < 0))
		return false;
	return sync_with_name(path);
}

int backup_write(const struct snapshot *snapshot, const char *path)
{
	CLEANUP(libcryptsetup_free) struct crypt_device *context = NULL;
	CLEANUP(free_pointer) char *partial = NULL;
	int r;

	/* The run that made it may have ended before its name was durable. */
	if (backups_exists(path))
		return sync_with_name(path) ? 0 : refuse(path, strerror(errno));
	if (asprintf(&partial, "%s.kdfcal-partial", path) < 0) {
		partial = NULL;
		return fail_no_memory();
	}
	r = edit_begin(snapshot, &context);
	if (r < 0)
		return r;
	unlink(partial);
	r = crypt_header_backup(context, CRYPT_LUKS, partial);
	if (r < 0)
		r = refuse(path, libcryptsetup_error(r).text);
	else if (!backups_is_of(snapshot, partial, NULL))
		r = refuse(path, "it did not read back as the device's header");
	else if (!publish(partial, path))
		r = refuse(path, strerror(errno));
	if (r < 0)
		unlink(partial);
	return r;
}
