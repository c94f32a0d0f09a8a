// SPDX-License-Identifier: GPL-2.0-or-later
#include "luks/discover.h"

#include <fcntl.h>

#include "base/text.h"

static bool starts_with_luks(int fd)
{
	char magic[6];

	return pread(fd, magic, sizeof(magic), 0) == sizeof(magic) &&
	       memcmp(magic, "LUKS\xba\xbe", sizeof(magic)) == 0;
}

int discover_luks_devices(const char *root, json_object *paths)
{
	CLEANUP(close_file)
	FILE *partitions = fopen(line_printf("%s/proc/partitions", root).text, "re");
	struct line line;
	int r = 0;

	if (!partitions)
		return fail(-ENODEV, "cannot list the block devices: /proc/partitions: %s",
			    strerror(errno));
	while (fgets(line.text, sizeof(line.text), partitions)) {
		CLEANUP(close_fd) int fd = -1;
		struct line path;
		char name[256];

		if (sscanf(line.text, " %*[0-9] %*[0-9] %*[0-9] %255s", name) != 1)
			continue;
		path = line_printf("%s/dev/%s", root, name);
		/* Without O_NONBLOCK, opening an optical drive closes its tray. */
		fd = open(path.text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		if (fd >= 0 && starts_with_luks(fd))
			json_object_array_add(paths, json_text(path.text));
		else if (fd < 0 && (errno == EACCES || errno == EPERM))
			r = fail(-ENODEV, "--all cannot read %s: %s. Run it as root.", path.text,
				 strerror(errno));
	}
	return r;
}
