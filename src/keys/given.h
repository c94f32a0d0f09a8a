// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/secret.h"

/* A key of the user's, which the tables of all volumes share. */
struct given_key {
	struct secret secret;
	const char *path; /* or NULL */
	bool was_typed;
};
