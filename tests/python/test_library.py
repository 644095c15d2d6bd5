"""The package against erg.h."""

import ctypes
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import ROOT

import erg
from erg._library import ENUMS, STRUCTS, c

PACKAGE = Path(erg.__file__).parent


def test_every_function_of_the_header_is_used():
    declared = set(re.findall(r"^ERG_API[^(]* \*?erg_(\w+)\(", (PACKAGE / "erg.h").read_text(), re.M))
    used = set(re.findall(r"\bc\.(\w+)", "".join(path.read_text() for path in PACKAGE.glob("*.py"))))
    in_the_extension = {"message", "set_interrupt", "energy"}
    stood_for = {"model_read", "model_terms", "model_parameters", "set_parameter", "status_name"}  # by wider calls
    assert declared == vars(c).keys() and declared - used == in_the_extension | stood_for


def test_the_compiler_reads_the_headers_as_the_package_does():
    if not shutil.which("cc"):
        pytest.skip("could not find cc")
    facts = [f"ERG_{name.upper()} == {value}" for members in ENUMS.values() for name, value in members.items()]
    for name, struct in STRUCTS.items():
        facts.append(f"sizeof(struct erg_{name}) == {ctypes.sizeof(struct)}")
        for member, _ in struct._fields_:
            field = getattr(struct, member)
            facts.append(f"offsetof(struct erg_{name}, {member}) == {field.offset}")
            facts.append(f"sizeof(((struct erg_{name} *)0)->{member}) == {field.size}")
    source = '#include "erg.h"\n' + "".join(f'_Static_assert({fact}, "{fact}");\n' for fact in facts)
    subprocess.run(["cc", "-fsyntax-only", f"-I{PACKAGE}", "-xc", "-"], input=source, text=True, check=True)
    assert len(facts) > 300


def test_the_manual_names_all_that_is_public():
    manual = (ROOT / "docs/python.md").read_text()
    classes = erg.System, erg.Model, erg.Reader, erg.Client, erg.Pending
    names = {*erg.__all__, *(name for kind in classes for name in dir(kind) if not name.startswith("_"))}
    assert {name for name in names if not re.search(rf"[`.]{name}\b", manual)} == set()
