// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "enroll/job.h"

/* Replaces the keyslot that the job holds, for a retune or a change-key. */
int retune_holding(struct job *job);
