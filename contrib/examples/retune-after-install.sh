#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Retunes the keyslot that KEY_FILE opens, on each volume in the new system's crypttab.
# It is for installers that cannot be given costs, and can safely be run again.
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

while read -r name device _ || [ -n "$name" ]; do
	case $name in '' | '#'*) continue ;; esac
	case $device in *=*) device=$(findfs "$device") ;; esac
	cryptsetup isLuks --type luks2 "$device" || continue

	status=0
	kdfcal retune "$device" --key-file "$key_file" --priority prefer "$@" </dev/null || status=$?
	case $status in
	0) retuned=yes ;;
	2) echo "$name has another passphrase, and was left alone" >&2 ;;
	*) exit "$status" ;;
	esac
done <"${CRYPTTAB:-/etc/crypttab}"

[ "${retuned:-}" ] || { echo "the key opens no volume in the crypttab" >&2 && exit 2; }
