// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "luks/header.h"
#include "system/locate.h"

/* In the order of the --unlocker option's words. */
enum opener_kind {
	OPENER_HOST, /* libcryptsetup, in cryptsetup or systemd */
	OPENER_GRUB,
};

enum grub_verdict {
	GRUB_UNKNOWN,
	GRUB_SUSPECTED, /* it is not known, and some sign says that it does */
	GRUB_DOES_NOT_OPEN,
	GRUB_OPENS,
};

/* How a system opens one volume. Only its location is known if the system does not name it. */
struct volume_boot {
	struct location location;
	bool named;
	struct named_volume volume; /* its origin is a path that the user can find */
	struct key_files keys;      /* that the boot may have for it, as files or in its images */
	const struct line *pin_origins[KEYSLOTS_MAX]; /* of the extras that pin a keyslot */
	const struct system *system;
	struct line not_understood; /* a clause, or "" */
	enum grub_verdict grub;
	struct line grub_reason; /* a clause that names the files */
	struct grub_build grub_build;
	bool grub_reads_keys;
	bool by_kdump;
	const struct boot_image *doubles_memory; /* one whose program does, or NULL */
	size_t opened_at_once; /* the volumes that may be opened together, with it; or 0 */
	struct kernel_settings kernel;
	const struct keyboard *keyboard; /* the system's, or NULL before a header is read */
	bool is_opened_early;            /* an initramfs is likely to open it */
};

void boot_describe(const struct system *system, struct location location,
		   const struct header *header, struct volume_boot *out);

static inline bool boot_knows_grub(const struct volume_boot *boot)
{
	return boot->grub == GRUB_OPENS || boot->grub == GRUB_DOES_NOT_OPEN;
}

static inline int boot_pinned_keyslot(const struct volume_boot *boot)
{
	return boot->named ? boot->volume.keyslot : -1;
}

/* The file that pins one of the keyslots of `volume.pinned`. */
static inline struct line boot_pin_origin(const struct volume_boot *boot, int number)
{
	return boot->pin_origins[number] ? system_file(boot->system, boot->pin_origins[number])
					 : boot->volume.origin;
}

static inline bool boot_is_fips(const struct volume_boot *boot)
{
	return *boot->kernel.fips_origin.text;
}

#define BOOT_FACTS_MAX 9

/* The sentence for a boot that is not understood. */
struct line boot_describe_unknown(const struct volume_boot *boot);

enum facts {
	FACTS_ALL,
	FACTS_UNUSUAL, /* without what a plan says in other ways: the usual ones, and that one */
};

/* What was found and in which file, as sentences. Returns their count. */
size_t boot_facts(const struct volume_boot *boot, enum facts which,
		  struct line out[BOOT_FACTS_MAX]);
