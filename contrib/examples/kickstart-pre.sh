#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Writes an autopart line with a calibrated cost. In the kickstart file:
#
#   %include /tmp/autopart.ks
#   %pre --erroronfail
#   sh /path/to/kickstart-pre.sh /tmp/autopart.ks --mem 1G --target 5s --min-mem 256M
#   %end
#
# Usage: kickstart-pre.sh OUTPUT [KDFCAL OPTIONS]
set -eu
output=$1
shift

cost=$(kdfcal --format kickstart "$@")
echo "autopart --encrypted $cost" >"$output"
