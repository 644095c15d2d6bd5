# Turns the Markdown that docs/ is written in into man macros. A table becomes a list, which fits any terminal.

# Every occurrence, with no character special in `new`.
function replaced(text, old, new,    done, at) {
    for (done = ""; (at = index(text, old)); text = substr(text, at + length(old)))
        done = done substr(text, 1, at - 1) new
    return done text
}

# Code must be fit to copy: roff would make typographers' marks of these.
function literal(text) {
    text = replaced(replaced(text, "\\", "\\e"), "-", "\\-")
    text = replaced(replaced(text, "'", "\\(aq"), "`", "\\(ga")
    return replaced(replaced(text, "^", "\\(ha"), "~", "\\(ti")
}

# A link keeps its words, and the name of the page if that is another.
function unlinked(text,    done, link, words, target) {
    for (done = ""; match(text, /\[[^][]*\]\([^) ]*\)/);) {
        done = done substr(text, 1, RSTART - 1)
        split(substr(text, RSTART + 1, RLENGTH - 2), link, /\]\(/)
        text = substr(text, RSTART + RLENGTH)
        words = link[1]
        target = link[2]
        sub(/#.*/, "", target)
        done = done words (target == "" || index(target, words) ? "" : " (" target ")")
    }
    return done text
}

function emboldened(text,    count, spans, i, done) {
    count = split(text, spans, /\*\*/)
    for (i = 1; i <= count; i++)
        done = done (i % 2 ? spans[i] : "\\fB" spans[i] "\\fR")
    return done
}

function inline(text,    count, spans, i, done) {
    count = split(unlinked(text), spans, "`")
    for (i = 1; i <= count; i++)
        done = done (i % 2 ? emboldened(replaced(replaced(spans[i], "\\", "\\e"), " - ", " \\- ")) \
                           : "\\fB" literal(spans[i]) "\\fR")
    return done
}

function put(line) { print (line ~ /^[.']/ ? "\\&" : "") line }

function end_paragraph() {
    if (paragraph != "") {
        if (opener != ".PP" || !after_heading)
            print opener
        put(inline(paragraph))
        after_heading = 0
    }
    paragraph = ""
    opener = ".PP"
}

function read_cells(line, cells,    count, i) {
    count = split(replaced(line, "\\|", SUBSEP), cells, "|") - 2
    for (i = 1; i <= count; i++) {
        cells[i] = replaced(cells[i + 1], SUBSEP, "|")
        gsub(/^ +| +$/, "", cells[i])
    }
    return count
}

function put_row(line,    count, cells, i, lines) {
    count = read_cells(line, cells)
    print ".TP"
    put(cells[1] == "" ? "\\&" : inline(cells[1]))
    for (i = 2; i <= count; i++) {
        if (cells[i] == "")
            continue
        if (lines++)
            print ".br"
        put(inline((heading[i] ~ /^(Meaning|Purpose|Rule|Cause|)$/ ? "" : heading[i] ": ") cells[i]))
    }
    if (!lines)
        print "\\&"
    after_heading = 0
}

/^ *```/ {
    end_paragraph()
    print (in_code = !in_code) ? (after_heading ? "" : ".PP\n") ".RS 4\n.EX" : ".EE\n.RE"
    after_heading = 0
    next
}
in_code {
    put(literal($0))
    next
}
/^\|/ {
    end_paragraph()
    if (++rows == 1)
        read_cells($0, heading)
    else if (rows > 2)
        put_row($0)
    else if (heading[1] != "")
        print (after_heading ? "" : ".PP\n") inline(heading[1]) ":"
    next
}
{ rows = 0 }
/^#+ / {
    end_paragraph()
    title = replaced(substr($0, length($1) + 2), "`", "")
    print $1 == "##" ? ".SH " literal(toupper(title)) : ".SS " literal(title)
    after_heading = 1
    next
}
/^(-|[0-9]+\.) / {
    end_paragraph()
    opener = ".IP " ($1 == "-" ? "\\(bu" : $1) " 3"
    $0 = substr($0, length($1) + 1)
}
/^$/ { end_paragraph() }
/./ {
    sub(/^ +/, "")
    paragraph = paragraph (paragraph == "" ? "" : " ") $0
}
END { end_paragraph() }
