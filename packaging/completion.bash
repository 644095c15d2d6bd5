# Bash completion for erg and ergd. All that it offers comes from the --help of the program that is being run.

# An option's entry in the help, on one line: "--name VALUE  meaning".
_erg_entry() {
    awk -v option="$1" '/^(  -|[^ ]|$)/ { inside = /^  -/ && $1 == option } inside { printf "%s", $0 }' <<<"$2"
}

_erg_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2")
}

# Readline's own completion of files quotes them, and knows ~ and variables.
_erg_offer_files() {
    compopt -o default
}

# Fails if the option $1 takes no value. The choices are the small words in "a|b|C", wherever the help has them.
_erg_offer_values() {
    local entry value choices
    entry=$(_erg_entry "$1" "$3")
    [[ $entry =~ ^\ \ $1\ ([^ ]+) ]] || return
    value=${BASH_REMATCH[1]}
    [[ $value != FILE && $value != PATH ]] || _erg_offer_files
    if [[ $entry =~ \ ([^ |]+\|[^ ]+) || ${3%%$'\n'*} =~ $1\ ([a-z0-9]+\|[^] ]+) ]]; then
        choices=$(tr '|' '\n' <<<"${BASH_REMATCH[1]}" | grep -x '[[:lower:][:digit:]]*')
        _erg_offer "$choices" "$2"
    fi
    return 0
}

_erg() {
    local program=${1/#\~\//$HOME/} current=$2 previous=$3 help commands command='' word
    COMPREPLY=()
    help=$("$program" --help 2>/dev/null) || return 0
    commands=$(awk '/^$/ { inside = 0 } inside { print $1 } /^Commands:/ { inside = 1 }' <<<"$help")
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if [[ $word && $'\n'$commands$'\n' == *$'\n'"$word"$'\n'* ]]; then
            command=$word
            help=$("$program" "$command" --help 2>/dev/null)
            break
        fi
    done

    # Bash makes three words of --name=value.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    if [[ $previous == --* ]] && _erg_offer_values "$previous" "$current" "$help"; then
        return 0
    elif [[ $current != -* && $commands && ! $command ]]; then
        _erg_offer "$commands" "$current"
    elif [[ $current != -* && ${help%%$'\n'*} == *' SYSTEM'* ]]; then
        _erg_offer_files
    else
        _erg_offer "$(awk '/^  --/ { print $1 }' <<<"$help")" "$current"
    fi
}

complete -F _erg erg ergd
