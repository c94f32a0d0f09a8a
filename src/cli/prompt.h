// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/secret.h"
#include "cli/options.h"

/*
 * Reads a passphrase by cryptsetup's rules: a key file whole, piped input up to the first line
 * feed, and up to 512 bytes from a terminal, twice if it is `new`. A terminal's echo stays off
 * until prompt_restore_echo(), so that the next passphrase cannot be typed in the clear.
 */
int prompt_passphrase(const struct key_source *source, const char *prompt, bool new,
		      struct secret *out);
void prompt_restore_echo(void);

/* Whether such a passphrase would come from a terminal. */
bool prompt_is_typed(const struct key_source *source);

/* Returns 1 for yes and 0 for no, and fails for neither. The question is shown as it is. */
int prompt_ask(const char *question);

/* Fails unless the answer is yes. */
int prompt_confirm(const char *question);
