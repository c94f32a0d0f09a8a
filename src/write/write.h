// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "plan/plan.h"

/*
 * The one way to the disk. It carries out a volume's part of a confirmed plan: any restore, the
 * backup, any conversion, and each change. Each is judged again on the header that is really there.
 * From its first write on, a signal stops it only where that is safe.
 * The volume gets any failure.
 */
void write_disk(struct disk *disk);
