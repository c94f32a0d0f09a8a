#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Formats DEVICE with a calibrated cost.
# Usage: format-volume.sh DEVICE KEY_FILE [MEMORY [TARGET [LEAST_MEMORY]]]
set -eu
device=$1 key_file=$2 memory=${3:-1G} target=${4:-2s} least_memory=${5:-64M}

calibrate() {
	kdfcal --mem "$memory" --target "$target" --format args "$@"
}

status=0
cost=$(calibrate) || status=$?
case $status in
0) ;;
# 3: too little memory; 6: too slow; 7: too busy. Memory gives way first, but only so far, and then
# the wait grows. Anything else is a mistake that must not end in a volume with other costs.
3 | 6 | 7) cost=$(calibrate --min-mem "$least_memory" --allow-slower --allow-disturbed) ;;
*) exit "$status" ;;
esac

# shellcheck disable=SC2086 # one word an option
cryptsetup luksFormat --batch-mode --type luks2 --key-file "$key_file" $cost "$device"
