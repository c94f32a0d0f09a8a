// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "system/extras.h"
#include "system/root.h"

/* The ways in which the programs of an initramfs name volumes on a kernel command line. */

#define USUAL_KEY_FILE "/crypto_keyfile.bin"

/* What a kernel command line says beside its volumes. */
struct kernel_settings {
	struct line fips_origin;        /* the file that turns FIPS mode on, or "" */
	struct line crashkernel_origin; /* the first that reserves memory for kdump, or "" */
	uint64_t crashkernel_kib;       /* 0 if the size is not known */
	struct label keymap;            /* of the console, or "" */
};

struct cmdline_reader {
	struct root *root;
	struct named_volumes *volumes;
	struct extras *extras;
	struct kernel_settings *settings;
	uint64_t memory_kib; /* of the machine, by which crashkernel= chooses a size */
	enum {
		LINE_OWN,   /* it is the system's */
		LINE_OLD,   /* it may name a disk that is gone */
		LINE_OTHER, /* it may be another system's, and gives only extras */
	} kind;
};

/* `word` is one parameter of the command line `text`. A reader passes over most of its own. */
typedef int parameter_reader(const struct cmdline_reader *reader, const char *origin,
			     const char *text, const char *word);
parameter_reader parameters_read_systemd, parameters_read_cryptopts, parameters_read_cryptdevice,
	parameters_read_cryptroot, parameters_read_genkernel;

/* The last value of a parameter, or "". */
struct line parameters_value(const char *text, const char *name);
