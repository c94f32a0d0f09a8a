#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Upgrades the keyslots that KEY_FILE opens, on each volume of the new system.
# It is for installers that cannot be given costs, and can safely be run again.
# $CRYPTTAB may name another list of volumes than the system's.
# Usage: retune-after-install.sh KEY_FILE [KDFCAL OPTIONS]
#
# debian-installer, with the passphrase in /tmp/key (no final newline):
#   d-i pkgsel/include string kdfcal
#   d-i preseed/late_command string cp /tmp/key /target/run/key && in-target sh \
#     /usr/share/doc/kdfcal/examples/retune-after-install.sh /run/key --mem 1G --target 5s
#
# Calamares, in shellprocess.conf (it runs in the target):
#   script:
#     - command: sh /usr/share/doc/kdfcal/examples/retune-after-install.sh /run/key --target 5s
#       timeout: 600
#
# Run it after GRUB is installed, so that kdfcal sees whether GRUB opens a volume. Before that, add
# --unlocker grub if /boot is encrypted.
set -eu
key_file=$1
shift

if [ "${CRYPTTAB:-}" ]; then
	given=$#
	while read -r name device _ || [ -n "$name" ]; do
		case $name in '' | '#'*) continue ;; esac
		case $device in *=*) device=$(findfs "$device") || continue ;; esac
		if cryptsetup isLuks "$device"; then set -- "$@" "$device"; fi
	done <"$CRYPTTAB"
	[ $# -gt "$given" ] || { echo "$CRYPTTAB has no LUKS volume" >&2 && exit 2; }
fi

# Status 8 says that a weak keyslot remains, such as one with another key. kdfcal has named it.
kdfcal upgrade --key-file "$key_file" "$@" </dev/null || {
	status=$?
	[ $status -eq 8 ] || exit $status
}
