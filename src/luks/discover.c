// SPDX-License-Identifier: GPL-2.0-or-later
#include "luks/discover.h"

#include <fcntl.h>

#include "base/array.h"
#include "luks/signature.h"
#include "measure/sysfile.h"

#define NAMED_FAILURES_MAX 8

struct failures {
	struct line text;
	size_t count;
	bool needs_root;
};

static void note_failure(struct failures *failures, const char *path, int cause)
{
	if (failures->count++ < NAMED_FAILURES_MAX)
		line_append(&failures->text, " %s: %s.", path, strerror(cause));
	failures->needs_root |= (cause == EACCES || cause == EPERM) && geteuid() != 0;
}

static bool is_luks(const char *path, struct failures *failures)
{
	/* Without O_NONBLOCK, opening an optical drive closes its tray. */
	CLEANUP(device_close)
	struct device device = { path, open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), .size = 0 };
	char first_byte;
	int r;

	/* libblkid passes over some read errors in silence, so one read is our own. */
	if (device.fd < 0 || pread(device.fd, &first_byte, 1, 0) < 0) {
		if (errno != ENOMEDIUM)
			note_failure(failures, path, errno);
		return false;
	}
	r = signature_is_luks(&device);
	if (r < 0)
		note_failure(failures, path, -r);
	return r > 0;
}

int discover_luks_devices(const char *root, struct found_devices *out)
{
	CLEANUP(close_file) FILE *partitions = sysfile_open(root, "proc/partitions");
	struct failures failures = { 0 };
	struct line line;

	if (!partitions)
		return fail(-ENODEV, "cannot list the block devices: /proc/partitions: %s",
			    strerror(errno));
	while (fgets(line.text, sizeof(line.text), partitions)) {
		struct line path;
		char name[256];

		if (sscanf(line.text, " %*[0-9] %*[0-9] %*[0-9] %255s", name) != 1)
			continue;
		if (path_printf(&path, "%s/dev/%s", root, name) < 0)
			return -ENODEV;
		if (!is_luks(path.text, &failures))
			continue;
		if (!ARRAY_APPEND(out->paths, out->count))
			return -ENOMEM;
		out->paths[out->count - 1] = path;
	}
	if (failures.count > NAMED_FAILURES_MAX)
		line_append(&failures.text, " And %zu more.", failures.count - NAMED_FAILURES_MAX);
	if (failures.needs_root)
		line_append(&failures.text, " Run it as root.");
	if (failures.count)
		return fail(-ENODEV,
			    "cannot read these block devices, which may be LUKS volumes:%s",
			    failures.text.text);
	return 0;
}

void found_devices_free(struct found_devices *found)
{
	free(found->paths);
}
