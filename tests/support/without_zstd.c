// SPDX-License-Identifier: GPL-2.0-or-later
/* Preloaded, this makes libarchive act as one that was built without libzstd. */
#include <archive.h>

int archive_read_support_filter_zstd(struct archive *reader)
{
	archive_read_support_filter_program_signature(reader, "zstd -d -qq", "\x28\xb5\x2f\xfd", 4);
	return ARCHIVE_WARN;
}
