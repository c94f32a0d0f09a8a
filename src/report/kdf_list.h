// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "kdf/registry.h"
#include "report/formats.h"

/* Writes the KDFs, their libraries and their limits to stdout. */
void kdf_list_write(enum shape shape, const struct machine *machine,
		    const struct kdf_selection *selection);
