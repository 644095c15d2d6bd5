# Reads the C of erg_types.h and erg.h for module.awk, and stops at any declaration that it does not understand.
#
#   constants, constant[i], value[name]     macros and enumerators, each with a C expression
#   handles, handle[i], is_handle[name]     the opaque types
#   structures, structure[i]                each is the owner "struct NAME"
#   calls, call[i], returns[name]           each is the owner "NAME"
#   parts[owner], part[owner, i]            the names of an owner's members or parameters; and by [owner, name]:
#   base, stars, is_const, extent           "double" or "struct erg_move"; levels of pointer; const; the N of [N]

function fail(message) {
    print "cannot make the Fortran module: " message > "/dev/stderr"
    exit 1
}

function trim(text) {
    gsub(/^ +| +$/, "", text)
    return text
}

function between(text, opener, closer) {
    text = substr(text, index(text, opener) + 1)
    return substr(text, 1, index(text, closer) - 1)
}

function without_comments(text,    kept, start) {
    for (kept = ""; (start = index(text, "/*")); text = substr(text, index(text, "*/") + 2)) {
        kept = kept substr(text, 1, start - 1) " "
        text = substr(text, start + 2)
    }
    return kept text
}

function add_constant(name, expression) {
    constant[++constants] = name
    value[name] = expression
}

# `declarator` is as in "*const *names" or "box[9]".
function add_part(owner, type, declarator,    name, levels, size) {
    size = declarator ~ /\[/ ? between(declarator, "[", "]") : ""
    name = declarator
    levels = gsub(/\*(const )?/, "", name)
    sub(/\[[^]]*\]/, "", name)
    if ((name = trim(name)) !~ /^[a-z][a-z0-9_]*$/)
        fail("cannot read \"" declarator "\" in " owner)
    part[owner, ++parts[owner]] = name
    is_const[owner, name] = sub(/^const /, "", type)
    base[owner, name] = type
    stars[owner, name] = levels
    extent[owner, name] = size
}

function read_declaration(owner, text,    type, count, declarators, i) {
    if (!match(text = trim(text), /^(const )?(struct |enum )?[a-z0-9_]+ /))
        fail("cannot read \"" text "\" in " owner)
    type = substr(text, 1, RLENGTH - 1)
    count = split(substr(text, RLENGTH + 1), declarators, ",")
    for (i = 1; i <= count; i++)
        add_part(owner, type, declarators[i])
}

function read_parts(owner, text, separator,    count, each, i) {
    while (match(text, /[a-z0-9_]+ \(\*[a-z_]+\)\([^)]*\)/)) {
        each[1] = substr(text, 1, RSTART - 1) "function " between(substr(text, RSTART), "*", ")")
        text = each[1] substr(text, RSTART + RLENGTH)
    }
    count = split(text, each, separator)
    for (i = 1; i <= count; i++)
        if (trim(each[i]) != "" && each[i] != "void")
            read_declaration(owner, each[i])
}

function read_enumerators(text,    count, each, i, sides, next_value) {
    count = split(text, each, ",")
    for (i = next_value = 0; ++i <= count && trim(each[i]) != "";) {
        if (split(each[i], sides, "=") == 2) {
            if (trim(sides[2]) !~ /^-?(0|[1-9][0-9]*)$/)
                fail("the value of" sides[1] "is not a decimal number")
            next_value = sides[2] + 0
        }
        add_constant(trim(sides[1]), next_value++)
    }
}

function read_call(text,    start, name) {
    match(text, /[a-z0-9_]+\(/)
    start = RSTART + RLENGTH
    call[++calls] = name = substr(text, RSTART, RLENGTH - 1)
    returns[name] = trim(substr(text, 1, RSTART - 1))
    read_parts(name, substr(text, start, length(text) - start), ",")
}

function read_statement(text,    words) {
    split(text, words, " ")
    if (text ~ /^typedef struct [a-z_]+ [a-z_]+$/)
        is_handle[handle[++handles] = words[4]] = 1
    else if (text ~ /^enum [a-z_]+ [{]/)
        read_enumerators(between(text, "{", "}"))
    else if (text ~ /^struct [a-z_]+ [{]/)
        read_parts("struct " (structure[++structures] = words[2]), between(text, "{", "}"), ";")
    else if (sub(/^ERG_API /, "", text))
        read_call(text)
    else
        fail("cannot read \"" text "\"")
}

function read_headers(    count, lines, i, words, code, for_cplusplus) {
    count = split(without_comments(source), lines, "\n")
    for (i = 1; i <= count; i++) {
        if (lines[i] !~ /^#/)
            code = code (for_cplusplus ? "" : " " lines[i])
        else if (split(lines[i], words, " ") > 2 && words[1] == "#define" && words[2] != "ERG_API")
            add_constant(words[2], trim(substr(lines[i], index(lines[i], words[2]) + length(words[2]))))
        else if (lines[i] ~ /^#(if|endif)/)
            for_cplusplus = lines[i] == "#ifdef __cplusplus"
    }
    gsub(/ +/, " ", code)
    for (; match(code, /^[^;{]*([{][^}]*[}])?;/); code = substr(code, i + 1))
        read_statement(trim(substr(code, 1, (i = RLENGTH) - 1)))
    if (trim(code) != "")
        fail("cannot read \"" code "\"")
}

FILENAME ~ /\.h$/ { source = source $0 "\n" }
