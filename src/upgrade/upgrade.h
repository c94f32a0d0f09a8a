// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "upgrade/spec.h"

/* Reports on every volume. Fails as the first that failed, or with -EUCLEAN for a weak keyslot. */
int upgrade_run(const struct upgrade_spec *spec, const struct upgrade_dialog *dialog);
