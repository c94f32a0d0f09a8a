#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Makes an encrypted image that unlocks in TARGET on a slower board. First, on the board:
#   kdfcal --mem 32M,64M,128M,256M --target 5s --format json >board.json
# Usage: image-for-board.sh PROFILE IMAGE SIZE KEY_FILE [TARGET]
set -eu
profile=$1 image=$2 size=$3 key_file=$4 target=${5:-5s}

[ ! -e "$image" ] || { echo "$image exists" >&2 && exit 1; }
cost=$(kdfcal --profile "$profile" --target "$target" --format args)
truncate --size "$size" "$image"
# shellcheck disable=SC2086 # one word an option
cryptsetup luksFormat --batch-mode --type luks2 --key-file "$key_file" $cost "$image"

# cryptsetup before 2.7 lowers threads and memory to what the build host has, without a word.
# An audit against the profile stops the build if the keyslot is not what the board should get.
memory=${cost#*--pbkdf-memory=}
kdfcal audit "$image" --profile "$profile" --mem "${memory%% *}K" --target "$target"
