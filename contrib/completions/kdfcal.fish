# SPDX-License-Identifier: GPL-2.0-or-later
# The words come from --help and 'kdfcal list', so they are those of the installed build.

set -l commands (kdfcal --help | string replace -rf '^  ([a-z][a-z-]*) .*' '$1')
complete -c kdfcal -f -n "not __fish_seen_subcommand_from $commands" -a "$commands"

for command in '' $commands
    set -l applies "not __fish_seen_subcommand_from $commands"
    test -n "$command"; and set applies "__fish_seen_subcommand_from $command"
    set -l help (kdfcal (string match -r '.+' -- $command) --help)
    for line in $help
        set -l found (string match -r '^ ....--([a-z-]+) (\S*) *(.*)$' -- $line); or continue
        set -l values
        switch "$found[2]:$found[3]"
            case 'kdf:*'
                set values -xa '(kdfcal list --format csv | tail -n +2 | cut -d, -f1)'
            case 'impl:*'
                set values -xa '(kdfcal list --format csv | tail -n +2 | cut -d, -f2)'
            case 'format:*'
                set -l more (string replace -rf '^Formats for programs: (.*)\.$' '$1' -- $help)
                set values -xa "text json csv $more"
            case '*:*|*'
                set values -xa (string replace -a '|' ' ' -- $found[3])
            case '*:FILE'
                set values -rF
            case '*:'
            case '*'
                set values -x
        end
        complete -c kdfcal -n $applies -l $found[2] -d "$found[4]" $values
    end
end
