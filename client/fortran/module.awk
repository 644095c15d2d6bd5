# Writes the Fortran module: erg.f90.in, filled in with all that the headers declare.
#
#     awk -f headers.awk -f module.awk erg_types.h erg.h arguments.txt erg.f90.in

BEGIN {
    WIDTH = 116
    # The library writes through the addresses in a structure that is intent(in), and may keep them.
    MAY_ESCAPE = ", target"
    number["double"] = "real(c_double)"
    number["int"] = number["unsigned"] = "integer(c_int)"
    number["size_t"] = "integer(c_size_t)"
    number["uint8_t"] = "integer(c_int8_t)"
    number["int32_t"] = number["uint32_t"] = "integer(c_int32_t)"
    number["int64_t"] = number["uint64_t"] = "integer(c_int64_t)"
}

# Prints each line of the text, continued at commas where it is too long.
function put(depth, text,    count, lines, i, indent, line, cut) {
    count = split(text, lines, "\n")
    for (i = 1; i <= count; i++) {
        indent = sprintf("%" 4 * depth "s", "")
        for (line = lines[i]; length(indent line) > WIDTH; line = substr(line, cut + 2)) {
            for (cut = WIDTH - length(indent); cut > 1 && substr(line, cut, 2) != ", ";)
                cut--
            print indent substr(line, 1, cut) " &"
            indent = sprintf("%" 4 * (depth + 2) "s", "")
        }
        if (line != "")
            print indent line
    }
}

function joined(list, item) { return list == "" ? item : list ", " item }

# The Fortran type that has the same bits.
function twin(type) {
    if (type == "function")
        return "type(c_funptr)"
    if (type ~ /^struct /)
        return "type(" substr(type, 8) ")"
    if (type !~ /^enum / && !(type in number))
        fail("no Fortran type for " type)
    return number[type ~ /^enum / ? "int" : type]
}

# Counts and codes are default integers for the caller. Only 64-bit ones, such as a seed, need more.
function is_plain_integer(type) { return twin(type) ~ /^integer/ && type !~ /64/ }
function friendly(type) { return is_plain_integer(type) ? "integer" : twin(type) }
function converted(type, name) { return is_plain_integer(type) ? "int(" name ", " substr(twin(type), 9) : name }

function zero_of(type) {
    return type ~ /^type.c_/ ? "c_null_" between(type, "_", ")") : type ~ /^type/ ? between(type, "(", ")") "()" : 0
}

function put_constant(name,    text, sides) {
    text = value[name]
    if (text ~ /^"[^"\\]*"$/)
        return put(1, "character(*), parameter, public :: " name " = " text)
    gsub(/[()U]/, "", text)
    if (text ~ /^[0-9]+ << [0-9]+$/ && split(text, sides, " "))
        text = sides[1] " * 2**" sides[3]
    else if (text ~ /^-?[0-9.]+(e-?[0-9]+)?$/ && text ~ /[.e]/)
        return put(1, "real(c_double), parameter, public :: " name " = " text "_c_double")
    else if (text !~ /^-?(0|[1-9][0-9]*)$/)
        fail("the value of " name " is not a decimal number")
    put(1, "integer, parameter, public :: " name " = " text)
}

function put_structure(owner,    i, name, type, shape) {
    put(1, "type, bind(c), public :: " substr(owner, 8))
    for (i = 1; i <= parts[owner]; i++) {
        name = part[owner, i]
        type = stars[owner, name] ? "type(c_ptr)" : twin(base[owner, name])
        shape = extent[owner, name] == "" ? "" : "(" extent[owner, name] ")"
        put(2, type " :: " name shape " = " zero_of(type))
    }
    put(1, "end type")
    print ""
}

# A call that has a structure's name can only be a generic.
function specific(name) { return ("struct " name) in parts ? name "_call" : name }

function put_declarations(    i) {
    for (i = 1; i <= constants; i++)
        put_constant(constant[i])
    for (i = 1; i <= handles; i++) {
        print ""
        put(1, "type, public :: " handle[i] "\n    type(c_ptr) :: address = c_null_ptr\nend type")
    }
    print ""
    for (i = 1; i <= structures; i++)
        put_structure("struct " structure[i])
    for (i = 1; i <= calls; i++) {
        if (specific(call[i]) == call[i])
            put(1, "public :: " call[i])
        else
            put(1, "interface " call[i] "\n    module procedure " specific(call[i]) "\nend interface")
    }
    print ""
}

# The next functions gather the pieces of one procedure in `piece`.

function add(key, line) { piece[key] = piece[key] line "\n" }

function take(type, name, shape) {
    piece["dummies"] = joined(piece["dummies"], name)
    add("declarations", type " :: " name shape)
}

function pass(type, name, shape, actual) {
    piece["c_dummies"] = joined(piece["c_dummies"], name)
    piece["actuals"] = joined(piece["actuals"], actual)
    add("c_declarations", type " :: " name shape)
}

function intent(owner, name) { return is_const[owner, name] ? ", intent(in)" : ", intent(inout)" }

# Returns the expression for its address.
function take_text(owner, name, optional,    is_list) {
    is_list = stars[owner, name] == 2
    take("character(*)" optional ", intent(in)", name, is_list ? "(:)" : "")
    add("locals", "type(c_text), target :: c_" name)
    return (is_list ? "c_strings" : "c_string") "(c_" name ", " name ")"
}

function take_member(owner, name, variable,    type, optional, assignment) {
    type = base[owner, name]
    optional = ("spread", substr(owner, 8), name) in said ? "" : ", optional"
    assignment = (optional ? "if (present(" name ")) " : "") variable "%" name " = "
    if (type == "char") {
        add("before", variable "%" name " = " take_text(owner, name, optional))
    } else if (stars[owner, name]) {
        take(twin(type) optional ", target" intent(owner, name), name, "(*)")
        add("before", assignment "c_loc(" name ")")
    } else {
        take(friendly(type) optional ", intent(in)", name, extent[owner, name] == "" ? "" : "(" extent[owner, name] ")")
        add("before", assignment converted(type, name))
    }
}

function spread(owner, name,    i) {
    add("locals", twin(owner) " :: c_" name)
    for (i = 1; i <= parts[owner]; i++)
        take_member(owner, part[owner, i], "c_" name)
    pass(twin(owner) MAY_ESCAPE ", intent(in)", name, "", "c_" name)
}

# A call that returns nothing ends its object's life.
function take_handle(owner, name,    is_output, is_freed) {
    is_output = stars[owner, name] == 2
    is_freed = returns[owner] == "void"
    take("type(" base[owner, name] "), intent(" (is_output || is_freed ? "inout" : "in") ")", name, "")
    pass("type(c_ptr), " (is_output ? "intent(inout)" : "value"), name, "", name "%address")
    if (is_freed)
        add("after", name "%address = c_null_ptr")
}

# `size` names the parameter that gets its length, if it does not end in a NUL.
function give_text(owner, name, size) {
    take("character(:), allocatable, intent(out)", name, "")
    if (stars[owner, name] == 2 && (size != "" || name == "json")) {
        add("locals", "type(c_ptr) :: c_" name)
        add("before", "c_" name " = c_null_ptr")
        pass("type(c_ptr), intent(inout)", name, "", "c_" name)
        add("after", "call take_string(c_" name ", " name (size == "" ? "" : ", c_" size) ")")
    } else if (extent[owner, name] != "") {
        add("locals", "character(kind=c_char), target :: c_" name "(" extent[owner, name] ")")
        add("before", "c_" name " = c_null_char")
        pass("character(kind=c_char), intent(inout)", name, "(*)", "c_" name)
        # gfortran 12 passes a stray length for c_loc() of characters, if that is an argument.
        add("locals", "type(c_ptr) :: start")
        add("after", "start = c_loc(c_" name ")\ncall copy_string(start, " name ")")
    } else
        fail("the size of " name " in " owner " is unknown")
}

function take_bytes(owner, name, size) {
    if (stars[owner, name] == 2) {
        give_text(owner, name, size)
        add("locals", "integer(c_size_t) :: c_" size)
        pass("integer(c_size_t), intent(inout)", size, "", "c_" size)
    } else {
        take("character(*), target, intent(in)", name, "")
        add("locals", "type(c_ptr) :: c_" name)
        add("before", "c_" name " = c_loc(" name ")")
        pass("type(c_ptr), value", name, "", "c_" name)
        pass("integer(c_size_t), value", size, "", "len(" name ", c_size_t)")
    }
}

# By value where it can be: gfortran would put a c_funloc() that is passed by reference in read-only memory.
function take_address(type, name, optional) {
    take(type (optional ? ", optional, intent(in)" : ", value"), name, "")
    pass(type ", value", name, "", (optional ? "c_" : "") name)
    if (optional) {
        add("locals", type " :: c_" name)
        add("before", "c_" name " = " zero_of(type) "\nif (present(" name ")) c_" name " = " name)
    }
}

function take_parameter(owner, name,    type, optional, shape) {
    type = base[owner, name]
    optional = ("optional", owner, name) in said ? ", optional" : ""
    if (type in is_handle) {
        take_handle(owner, name)
    } else if (type == "char" && is_const[owner, name]) {
        pass("type(c_ptr), value", name, "", take_text(owner, name, optional))
    } else if (type == "char") {
        give_text(owner, name)
    } else if (type == "void" || type == "function") {
        take_address(type == "void" ? "type(c_ptr)" : twin(type), name, optional)
    } else if (!stars[owner, name] && extent[owner, name] == "") {
        take(friendly(type) ", intent(in)", name, "")
        pass(twin(type) ", value", name, "", converted(type, name))
    } else if (stars[owner, name] > 1) {
        fail("no Fortran type for " name " in " owner)
    } else if (("spread", substr(type, 8)) in said && !(("whole", owner) in said)) {
        spread(type, name)
    } else {
        shape = (type ~ /^struct / ? ("array", owner, name) in said : !(("scalar", owner, name) in said)) ? "(*)" : ""
        type = twin(type) optional (type ~ /^struct / ? MAY_ESCAPE : "") intent(owner, name)
        take(type, name, shape)
        pass(type, name, shape, name)
    }
}

function put_procedure(name,    i, type, form, invocation) {
    split("", piece)
    for (i = 1; i <= parts[name]; i++) {
        if (!(("bytes", name, part[name, i]) in said)) {
            take_parameter(name, part[name, i])
        } else {
            take_bytes(name, part[name, i], part[name, i + 1])
            i++
        }
    }
    type = returns[name]
    form = type == "void" ? "subroutine" : "function"
    invocation = "c_" name "(" piece["actuals"] ")"
    if (type == "void") {
        invocation = "call " invocation
    } else if (type == "const char *") {
        add("declarations", "character(:), allocatable :: answer")
        add("c_declarations", "type(c_ptr) :: c_" name)
        invocation = "call copy_string(" invocation ", answer)"
    } else {
        add("declarations", friendly(type) " :: answer")
        add("c_declarations", twin(type) " :: c_" name)
        invocation = "answer = " (is_plain_integer(type) ? "int(" invocation ")" : invocation)
    }
    print ""
    put(1, form " " specific(name) "(" piece["dummies"] ")" (type == "void" ? "" : " result(answer)"))
    put(2, piece["declarations"] "interface")
    put(3, form " c_" name "(" piece["c_dummies"] ") bind(c, name='" name "')")
    put(4, "import\n" piece["c_declarations"])
    put(3, "end " form)
    put(2, "end interface\n" piece["locals"] piece["before"] invocation "\n" piece["after"])
    put(1, "end " form)
}

FILENAME ~ /\.txt$/ && FNR == 1 { read_headers() }

FILENAME ~ /\.txt$/ && /^[a-z]/ {
    subject = $1 == "spread" ? "struct " $2 : $2
    if (!(subject in parts))
        fail(FILENAME ":" FNR ": the headers have no " subject)
    said[$1, $2] = 1
    for (field = 3; field <= NF; field++) {
        if (!((subject, $field) in base))
            fail(FILENAME ":" FNR ": " subject " has no " $field)
        said[$1, $2, $field] = 1
    }
}

FILENAME ~ /\.in$/ {
    if ($0 == "@DECLARATIONS@")
        put_declarations()
    else if ($0 == "@PROCEDURES@")
        for (each_call = 1; each_call <= calls; each_call++)
            put_procedure(call[each_call])
    else
        print
}
