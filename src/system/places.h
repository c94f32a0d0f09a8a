// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "system/system.h"

/* The partitions from which a machine boots, and the files there. */

/* Finds kernels, menus and images. */
void places_find_images(struct system *system);

/* Reads the command lines in those images. */
void places_read_cmdlines(const struct cmdline_reader *cmdline, struct system *system);

/* Reads GRUB's images, and its folders wherever they lie. */
void places_read_grub(const struct cmdline_reader *cmdline, struct system *system);

/* Finds what lies beneath each place. That needs the volumes, and GRUB's signs. */
void places_locate(struct system *system);

/* For one of the system's files. */
enum cover places_cover(struct system *system, const char *path);

/* Whether this process's file, by its real path, lies in the clear where the machine boots from. */
bool places_expose(const struct system *system, const char *path);
