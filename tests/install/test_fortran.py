"""The Fortran module: that it has all of the headers, as clang reads them, and that it gets the right answers."""

import functools
import gzip
import json
import math
import re
from pathlib import Path
from typing import Any

from installed import (
    DATA,
    HERE,
    SOURCE,
    InstallTest,
    attempt,
    build_with_cmake,
    case_files,
    expected_energies,
    new_folder,
    pkg_config,
    prefix,
    run,
)

STRICT = ("gfortran", "-std=f2018", "-pedantic", "-Wall", "-Wextra", "-Werror")
EXAMPLE = SOURCE / "client/examples/rescore.f90"
FRAGMENTS_VARIABLES = """use erg
use iso_c_binding
use iso_fortran_env
implicit none
type(erg_model) :: model
type(erg_handle) :: handle
type(erg_minimum) :: minima(2)
integer, target :: status, frames, atoms(3)
real(real64), target :: positions(3, 9, 2), forces(3, 9, 2), energies(2), moved(3, 3), changes(1)
"""


def module_source() -> str:
    return pkg_config(prefix() / "lib", "--variable=fortran_source", "erg")[0]


@functools.cache
def module_folder() -> Path:
    folder = new_folder()
    run(*STRICT, "-O2", "-c", module_source(), cwd=folder)
    return folder


def compile_fortran(source: Path, *flags: str) -> Path:
    folder = new_folder()
    libraries = pkg_config(prefix() / "lib", "--libs", "erg")
    run(*STRICT, *flags, f"-I{module_folder()}", source, module_folder() / "erg.o", *libraries, cwd=folder)
    return folder / "a.out"


@functools.cache
def declarations() -> list[Any]:
    tree = json.loads(run("clang", "-fsyntax-only", "-Xclang", "-ast-dump=json", prefix() / "include/erg.h"))
    return [node for node in tree["inner"] if node.get("name", "").startswith("erg_")]


def inner(node: Any, kind: str) -> list[Any]:
    return [child for child in node.get("inner", []) if child["kind"] == kind]


def outputs_of_both(in_c: list[str], variables: list[str], in_fortran: list[str]) -> tuple[list[str], list[str]]:
    """Runs the statements of each language, and gives the lines printed with their spaces made alike."""
    folder = new_folder()
    (folder / "c.c").write_text("\n".join(["#include <erg.h>\n#include <stdio.h>\nint main(void) {", *in_c, "}"]))
    (folder / "f.f90").write_text(
        "\n".join(["use erg\nuse iso_c_binding\nimplicit none", *variables, *in_fortran, "end\n"])
    )
    run("cc", f"-I{prefix()}/include", "c.c", cwd=folder)
    programs = folder / "a.out", compile_fortran(folder / "f.f90", "-ffree-line-length-none")
    c, fortran = ([" ".join(line.split()) for line in run(program).splitlines()] for program in programs)
    return c, fortran


class SameAsTheHeaders(InstallTest):
    def test_constants(self) -> None:
        macros = re.findall(r"#define (ERG_\w+) \S", run("cc", "-dM", "-E", prefix() / "include/erg.h"))
        names = [each["name"] for node in declarations() for each in inner(node, "EnumConstantDecl")]
        names += sorted(set(macros) - {"ERG_API", "ERG_VERSION"})
        self.assertLessEqual({"ERG_E_FILE", "ERG_MAX_GROUPS"}, set(names))
        c, fortran = outputs_of_both(
            ["puts(ERG_VERSION);", *(f'printf("{name} %.16E\\n", (double){name});' for name in names)],
            [],
            ["print *, ERG_VERSION", *(f"print '(a, es30.16)', '{name}', dble({name})" for name in names)],
        )
        self.assertEqual(fortran, c)

    def test_structures(self) -> None:
        in_c, variables, in_fortran = [], [], []
        for node in declarations():
            name, fields = node["name"], [field["name"] for field in inner(node, "FieldDecl")]
            if not fields:
                continue
            variables.append(f"type({name}), target :: a_{name}")
            in_c.append(f'static struct {name} {name}; printf("{name} %zu T\\n", sizeof {name});')
            in_fortran.append(f"a_{name} = {name}()")
            zeros = [f"all(transfer(a_{name}%{field}, [0_c_int8_t]) == 0)" for field in fields]
            in_fortran.append(f"print *, '{name}', c_sizeof(a_{name}), {' .and. '.join(zeros)}")
            for field in fields:
                in_c.append(f'printf("{field} %zu %zu\\n", offsetof(struct {name}, {field}), sizeof {name}.{field});')
                offset = f"transfer(c_loc(a_{name}%{field}), 0_c_intptr_t) - transfer(c_loc(a_{name}), 0_c_intptr_t)"
                in_fortran.append(f"print *, '{field}', {offset}, size(transfer(a_{name}%{field}, [0_c_int8_t]))")
        c, fortran = outputs_of_both(in_c, variables, in_fortran)
        self.assertIn("frames 0 8", c)
        self.assertEqual(fortran, c)

    def test_calls(self) -> None:
        """gfortran writes its interfaces back as C, to compare the types with the header's."""
        # It writes void * for a c_ptr by value and by reference alike, so an unused type stands for the second.
        text = re.sub(r"type\(c_ptr\)(?=, intent)", "logical(c_bool)", Path(module_source()).read_text())
        interfaces = re.findall(
            r"^ {12}(?:function|subroutine) c_erg_.*?^ {12}end \w+\n", text, re.MULTILINE | re.DOTALL
        )
        folder = new_folder()
        (folder / "m.f90").write_text(
            f"module m\nuse erg\nuse iso_c_binding\ninterface\n{''.join(interfaces)}end interface\nend\n"
        )
        written = run("gfortran", "-fsyntax-only", "-fc-prototypes", f"-I{module_folder()}", "m.f90", cwd=folder)
        found = {
            name: [passed_as(each) for each in [f"{result} _", *filter(None, parameters.split(", "))]]
            for result, name, parameters in re.findall(r"^(.*?)(erg_\w+) \((.*)\);", written, re.MULTILINE)
        }
        wanted = {}
        for node in declarations():
            if node["kind"] == "FunctionDecl":
                types = [node["type"]["qualType"].split("(")[0]]
                types += [parameter["type"]["qualType"] for parameter in inner(node, "ParmVarDecl")]
                wanted[node["name"]] = [passed_as(f"{each} _") for each in types]
        self.assertIn("erg_energy", wanted)
        self.assertEqual(found, wanted)

        (folder / "u.f90").write_text("".join(f"use erg, only: {name}\n" for name in wanted) + "end\n")
        run("gfortran", "-fsyntax-only", f"-I{module_folder()}", "u.f90", cwd=folder)

    def test_what_the_generator_cannot_translate_stops_it(self) -> None:
        here, extra = SOURCE / "client/fortran", new_folder() / "extra.h"
        headers = [SOURCE / "protocol/erg_types.h", SOURCE / "client/include/erg.h", extra]
        for text, cause in (
            ("ERG_API int erg_new(float x);", "float"),
            ("struct erg_new { int bits : 3; };", "bits"),
            ("struct erg_new { double box[3][3]; };", "box"),
            ("union erg_new { int a; };", "union"),
            ("enum erg_new { ERG_A = 0x10 };", "ERG_A"),
            ("#define ERG_A (ERG_B + 1)", "ERG_A"),
        ):
            extra.write_text(text + "\n")
            scripts = f"-f{here}/headers.awk", f"-f{here}/module.awk"
            done = attempt("awk", *scripts, *headers, here / "arguments.txt", here / "erg.f90.in")
            self.assertNotEqual(done.returncode, 0, text)
            self.assertIn(cause, done.stderr)


def passed_as(declaration: str) -> str:
    """A C declaration's type, with no regard to sign or const. Strings and opaque objects are plain addresses."""
    if "(*" in declaration:
        return "function"
    text = re.sub(r"\bconst\b|\w+$", "", declaration)
    for pattern, same in (
        (r"_Bool", "address"),
        (r"\b(void|(?<!signed )char|erg_(model|reader|client|handle)) *\*", "address"),
        (r"enum \w+|unsigned int|u?int32_t", "int"),
        (r"size_t|u?int64_t", "long"),
        (r"uint8_t", "signed char"),
        (r"struct | ", ""),
    ):
        text = re.sub(pattern, same, text)
    return text


class Answers(InstallTest):
    def assert_example(self, program: Path, case: str) -> None:
        rows = [line.split() for line in run(program, *case_files(case), PATH="/nowhere").splitlines()[1:]]
        self.assert_energies([float(row[2]) for row in rows], case)
        lines = gzip.decompress((DATA / case / "forces.txt.gz").read_bytes()).splitlines()
        largest = max(math.hypot(*map(float, line.split())) for line in lines)
        self.assertAlmostEqual(float(rows[0][3]), largest, delta=1e-4 * largest)

    def test_the_example_matches_openmm(self) -> None:
        program = compile_fortran(EXAMPLE)
        self.assert_example(program, "ala2-obc")
        self.assert_example(program, "octahedron-pme")
        done = attempt(program, "missing.xml", "missing.xyz")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, "^rescore: .*missing.xml: .*No such file")

    def test_cmake_builds_it_and_programs_in_c(self) -> None:
        programs = build_with_cmake(prefix(), f"-DFORTRAN_PROGRAM={EXAMPLE}")
        self.assert_example(programs / "fortran", "ala2-obc")
        self.assert_main_job(programs / "shared")
        self.assert_main_job(programs / "static")

    def test_the_manual_is_right(self) -> None:
        manual = (SOURCE / "docs/compiled-codes.md").read_text()
        program, *fragments = re.findall(r"```fortran\n(.*?)```", manual, re.DOTALL)
        ((command, output),) = re.findall(r"```console\n\$ (.*)\n(.*\n)```", manual)
        folder = new_folder()
        (folder / "spring.f90").write_text(program)
        self.assertEqual(run("sh", "-c", command, cwd=folder, PKG_CONFIG_PATH=prefix() / "lib/pkgconfig"), output)
        (folder / "fragments.f90").write_text(f"{FRAGMENTS_VARIABLES}{''.join(fragments)}end\n")
        run(*STRICT, "-fsyntax-only", "fragments.f90", cwd=folder)

    def test_each_call(self) -> None:
        program = compile_fortran(HERE / "each_call.f90", "-O2", "-fcheck=all", "-Wl,-z,text", "-Wno-compare-reals")
        unconstrained = json.loads((DATA / "ala2-obc/expected.json").read_text())["amber"]["unconstrained"]["total"]
        totals = [str(total) for total, _ in expected_energies("ala2-obc")[:2]]
        self.assertEqual(run(program, DATA / "ala2-obc", *totals, str(unconstrained)), "done\n")
