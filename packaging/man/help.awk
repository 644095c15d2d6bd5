# Turns the --help of a program, followed by that of each of its commands, into the first sections of a man page, in
# Markdown. An option that several commands have is described once.

function cell(text) {
    gsub(/\|/, "\\|", text)
    return text
}

/^Usage: / {
    usage[++helps] = substr($0, 8)
    command[helps] = $3
    is_summary = 1
    next
}
/^$/ { is_summary = 0 }
is_summary { summary[helps] = summary[helps] " " $0 }

/^(  -|[^ ]|$)/ { continued = "" }
/^  --/ {
    match($0, /^  --[^ ]+( [^ ]+)?/)
    form = substr($0, 3, RLENGTH - 2)
    if (!(form in meaning)) {
        continued = option[++options] = form
        meaning[form] = ""
        is_common[form] = helps == 1
    }
    if (!is_common[form]) {
        own[helps] = own[helps] (own[helps] ? ", " : "") "`" $1 "`"
        takers[form] = takers[form] (takers[form] ? ", " : "") command[helps]
    }
    $0 = substr($0, RLENGTH + 1)
}
continued {
    sub(/^ +/, "")
    meaning[continued] = meaning[continued] " " $0
}

END {
    print "## Synopsis\n"
    for (i = 1; i <= helps; i++)
        print "`" usage[i] "`\n"
    print "## Description\n\n" summary[1] "\n"
    if (helps > 1)
        print "## Commands\n\n| | | Own options |\n|---|"
    for (i = 2; i <= helps; i++)
        print "| `" command[i] "` |" cell(summary[i]) " | " own[i] " |"
    print "\n## Options\n\n| | | Commands |\n|---|"
    for (i = 1; i <= options; i++)
        print "| `" cell(option[i]) "` |" cell(meaning[option[i]]) " | " takers[option[i]] " |"
    print ""
}
