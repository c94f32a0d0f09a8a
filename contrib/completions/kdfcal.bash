# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The words come from --help and 'kdfcal list', so they are those of the installed build.

_kdfcal() {
	local program=$1 current=$2 previous=$3 commands command word help argument words

	commands=$("$program" --help | sed -n 's/^  \([a-z][a-z-]*\) .*/\1/p')
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ -z $command && $'\n'$commands$'\n' == *$'\n'$word$'\n'* ]] && command=$word
	done
	[[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
	help=$("$program" ${command:+"$command"} --help)
	[[ $help =~ \ "$previous"\ ([^ $'\n']+) && $previous == --* ]] && argument=${BASH_REMATCH[1]}

	case $previous:$argument in
	--kdf:* | --impl:*)
		words=$("$program" list --format csv | sed 1d | cut -d, -f "$([[ $previous == --kdf ]] && echo 1 || echo 2)")
		;;
	--format:*) words="text json csv $(sed -n 's/^Formats for programs: \(.*\)\.$/\1/p' <<<"$help")" ;;
	*:*\|*) words=${argument//|/ } ;;
	*:FILE) compopt -o default 2>/dev/null ;;
	*:?*) ;;
	*)
		if [[ $current == -* ]]; then
			words=$(sed -n 's/^ ....\(--[a-z-]*\) .*/\1/p' <<<"$help")
		elif [[ -z $command ]]; then
			words=$commands
		else
			compopt -o default 2>/dev/null
		fi
		;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -F _kdfcal kdfcal
