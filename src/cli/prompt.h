// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/secret.h"
#include "cli/options.h"

/*
 * Reads a passphrase by cryptsetup's rules: a key file whole, piped input up to the first line
 * feed, and up to 512 bytes from a terminal, twice if it is `new`.
 */
int prompt_passphrase(const struct key_source *source, const char *prompt, bool new,
		      struct secret *out);

/* Whether somebody is there to be asked. */
bool prompt_is_possible(const struct options *options);

/* Fails unless the answer is yes. */
int prompt_confirm(const char *question);
