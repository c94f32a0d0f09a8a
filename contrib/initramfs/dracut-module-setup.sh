#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Adds kdfcal to the initramfs if dracut is given: --add kdfcal

check() {
	return 255
}

install() {
	inst_binary "@BINDIR@/kdfcal" /usr/bin/kdfcal
	inst_multiple mkdir rm
	# glibc loads this when one of Argon2's threads exits, and ldd does not list it.
	inst_libdir_file 'libgcc_s.so*'
	inst_script "@DATADIR@/kdfcal/measure" /usr/libexec/kdfcal-measure
	# No disk has appeared by then, so no unlock competes for the CPUs.
	# shellcheck disable=SC2154 # dracut sets moddir
	inst_hook pre-trigger 50 "$moddir/kdfcal-hook.sh"
}
