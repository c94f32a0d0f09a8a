#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Adds kdfcal to the initramfs if dracut is given: --add kdfcal
# shellcheck disable=SC2154 # dracut sets the variables

check() {
	return 255
}

install() {
	inst_binary "@BINDIR@/kdfcal" /usr/bin/kdfcal
	inst_multiple mkdir rm
	# glibc loads this when one of Argon2's threads exits, and ldd does not list it.
	inst_libdir_file 'libgcc_s.so*'
	inst_script "@DATADIR@/kdfcal/measure" /usr/libexec/kdfcal-measure
	if dracut_module_included systemd; then
		inst_simple "$moddir/kdfcal-profile.service" "$systemdsystemunitdir/kdfcal-profile.service"
		$SYSTEMCTL -q --root "$initdir" add-wants sysinit.target kdfcal-profile.service
	else
		# No disk has appeared by then, so no unlock competes for the CPUs.
		inst_hook pre-trigger 50 "$moddir/kdfcal-hook.sh"
	fi
}
