"""How a block of each tag is checked. A page's blocks share a folder, and go in order."""

import json
import os
import re
import shlex
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pynng
from pages import SOURCE, Block, blocks
from scratch import shell

DECIMAL = r"-?\d+\.\d+(?:e[-+]?\d+)?"
SLACK = 0.0051  # for rounding to two decimals, and for the last bits of another engine
METRICS_FOLDER = "/var/lib/prometheus/node-exporter"
INDENT = " " * 4
OPTION = r"(?<![\w-])--[a-z][\w-]*"


def assert_shown(shown: str, printed: str) -> None:
    """Runs of spaces count as one, and … is any text within a line."""
    shown, printed = (re.sub(r" +", " ", text).strip() for text in (shown, printed))
    pieces = re.split(rf"({DECIMAL})…?", shown)
    pattern = f"({DECIMAL})".join(re.escape(text).replace("…", ".*?") for text in pieces[::2])
    found = re.fullmatch(pattern, printed)
    numbers = zip(found.groups() if found else pieces[1::2], pieces[1::2], strict=True)
    assert found and all(abs(float(got) - float(want)) < SLACK for got, want in numbers), (
        f"it printed:\n{printed:.2000}"
    )


def check_sh(block: Block, folder: Path) -> None:
    if METRICS_FOLDER not in block.text:
        shell(block.text, folder)
        return
    # The tests' daemon stands in for a service. The loop hides failures, so its file must be looked at.
    (folder / "services").mkdir()
    (folder / "services/0").symlink_to(Path(os.environ["ERG_SOCKET"]).parent)
    shell(block.text.replace(METRICS_FOLDER, ".").replace("/run/ergd", "services"), folder)
    assert "ergd_uptime_seconds" in (folder / "ergd-0.prom").read_text()


def check_console(block: Block, folder: Path) -> None:
    command = re.compile(r"^\$ ((?:.*\\\n)*.*\n)", re.MULTILINE)
    assert_shown(command.sub("", block.text), shell("".join(command.findall(block.text)), folder))


def check_c(block: Block, folder: Path) -> None:
    """A whole program stays in the folder as spring.c, for the commands that follow it."""
    name, text = "spring.c", block.text
    if "int main(" not in text:
        calls = re.findall(r"^ERG_API int (\w+)", (SOURCE / "client/include/erg.h").read_text(), re.MULTILINE)
        macros = "".join(f"#define {call}(...) checked({call}(__VA_ARGS__))\n" for call in calls)
        scaffold = Path(__file__).with_name("scaffold.c").read_text()
        name, text = "fragment.c", scaffold.replace("/* FRAGMENT */", f"\n{macros}{textwrap.indent(text, INDENT)}")
    (folder / name).write_text(text)
    link = '-Ibuild/include -Lbuild/lib -Wl,-rpath,"$PWD/build/lib" -lerg -lm'
    shell(f"${{CC:-cc}} -Wall -Wextra -Werror {name} {link} -o example && ./example", folder)


def check_script(block: Block, folder: Path) -> None:
    """A later block goes on from the first. Its comments, such as `# energy: 3`, are members of that line's reply."""
    first = next(each for each in blocks(block.page) if each.tag == "python")
    (folder / "spring.py").write_text(first.text)

    def assertion(line: re.Match[str]) -> str:
        members = re.sub(r"(\w+):", r'"\1":', line[2] or "")
        return f"reply = {line[1]}; assert {{{members}}}.items() <= reply.items() and 'error' not in reply, reply"

    more = re.sub(r"^(ask\(.*\))(?: +# (.*))?$", assertion, block.text, flags=re.MULTILINE) if block != first else ""
    (folder / "more.py").write_text(first.text + textwrap.indent(more, INDENT))
    shell('python3 more.py "$ERG_SOCKET"', folder)


def ask(op: str, **rest: object) -> Any:
    with pynng.Req0(dial=f"ipc://{os.environ['ERG_SOCKET']}", block_on_dial=True, recv_timeout=60_000) as daemon:
        daemon.send(json.dumps({"protocol": 1, "op": op, **rest}).encode())
        return json.loads(daemon.recv())


def check_json(block: Block, _: Path) -> None:
    """It is a model, or the reply to a request for a handle that is not open."""
    shown = json.loads(block.text)
    if "error" in shown:
        reply = ask("evaluate", handle="0-1", positions=[0, 0, 0])
        assert reply == shown, reply
    else:
        reply = ask("open", model=shown)
        assert reply.get("atoms") == shown["atoms"], reply


def check_expression(block: Block, _: Path) -> None:
    force = {"kind": "nonbonded", "energy": block.text, "columns": ["sigma", "epsilon"], "values": [[0.3, 1], [0.4, 1]]}
    reply = ask("open", model={"atoms": 2, "parameters": [{"name": "lambda", "default": 1}], "customs": [force]})
    assert "handle" in reply, reply


def check_xyz(block: Block, folder: Path) -> None:
    (folder / "pair.xyz").write_text(block.text)
    assert json.loads(shell("erg eval tests/data/awkward/lj-pair.xml pair.xyz --json", folder))["status"] == "ok"


def check_options(block: Block, folder: Path) -> None:
    """For each line that calls one of our programs."""
    call = r"(?:^|\s)(erg [a-z]+|ergd(?= )|bench/\w+\.py)([^#\n]*--[^#\n]*)"
    for program, rest in re.findall(call, block.text, re.MULTILINE):
        command = f"python3 -B {shlex.quote(str(SOURCE / program))}" if "/" in program else program
        unknown = set(re.findall(OPTION, rest)) - set(re.findall(OPTION, shell(f"{command} --help", folder)))
        assert not unknown, f"{program} has no {unknown}"


def check_without_running(block: Block, folder: Path) -> None:
    if block.tag != "sh":
        return
    shell(f"bash -n -c {shlex.quote(block.text)}", folder)
    check_options(block, folder)
    for path in re.findall(r"(?<![\w/])(?:bench|client|tests)/[\w./-]+", block.text):
        assert (SOURCE / path).exists(), f"there is no {path}"
    for target in re.findall(r"\bmake (?:-\S+ )?([a-z][\w-]*)", block.text):
        rules = shell(f"make -C {shlex.quote(str(SOURCE))} --print-data-base --question Makefile", folder)
        assert re.search(rf"^{target}:", rules, re.MULTILINE), f"make has no target {target}"


CHECKS: dict[str, Callable[[Block, Path], None]] = {
    "sh": check_sh,
    "console": check_console,
    "c": check_c,
    "python": check_script,
    "json": check_json,
    "expression": check_expression,
    "xyz": check_xyz,
    "synopsis": check_options,
}
