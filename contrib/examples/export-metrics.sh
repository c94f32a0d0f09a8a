#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Writes an audit for node_exporter's textfile collector, which must never see half a file.
# Usage: export-metrics.sh FILE.prom [KDFCAL AUDIT OPTIONS]
set -eu
file=$1
shift

trap 'rm -f -- "$file.$$"' EXIT
status=0
kdfcal audit --format prometheus "$@" >"$file.$$" || status=$?
# Findings and failures are in the metrics. An empty file means that kdfcal did not run at all.
[ -s "$file.$$" ] || echo 'kdfcal_audit_success 0' >"$file.$$"
chmod 644 -- "$file.$$"
mv -- "$file.$$" "$file"
[ $status -eq 8 ] || exit $status
