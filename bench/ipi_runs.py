"""Runs of real i-PI with erg ipi as its driver, from the example input. The tests use them too."""

import gzip
import json
import subprocess
import xml.etree.ElementTree as ET
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from harness import ROOT, BenchError, Case, Daemon

LIMIT_S = 120


def part(tree: ET.Element, path: str) -> ET.Element:
    found = tree.find(path)
    if found is None:
        raise BenchError(f"the input has no {path}")
    return found


def example_input(case: Case, folder: Path, beads: int, steps: int, mode: str, batch: int) -> ET.Element:
    """Also writes the case's first frame to start.xyz. An unknown element becomes argon."""
    with gzip.open(case.files[1], "rt") as frames:
        count, comment, *atoms = (next(frames) for _ in range(case.atoms + 2))
    (folder / "start.xyz").write_text("".join([count, "\n", *(atom.replace("X ", "Ar ") for atom in atoms)]))
    tree = ET.parse(ROOT / "client/examples/ipi_pimd.xml").getroot()
    if "Lattice" in comment:
        vectors = comment.split('"')[1].split()
        cell = part(tree, "system/initialize/cell")
        cell.set("mode", "manual")
        cell.text = f"[{', '.join(vectors[3 * column + row] for row in range(3) for column in range(3))}]"
    part(tree, "system/initialize").set("nbeads", str(beads))
    part(tree, "total_steps").text = str(steps)
    part(tree, "ffsocket").set("mode", mode)
    part(tree, "ffsocket/batch_size").text = str(batch)
    return tree


def simulate(daemon: Daemon, case: Case, folder: Path, tree: ET.Element, *options: str) -> Any:
    """Returns the driver's summary. The driver starts first, so it has to wait."""
    address = str(folder / "ipi_ergd")
    if port := tree.findtext("ffsocket/port"):
        part(tree, "ffsocket/address").text = "127.0.0.1"
        address = f"127.0.0.1:{port}"
    ET.ElementTree(tree).write(folder / "input.xml")
    driver = [str(word) for word in (daemon.program, "ipi", case.files[0], address, "--socket", daemon.socket)]
    commands = [[*driver, "--json", *options], ["i-pi", "-S", f"{folder}/ipi_", "input.xml"]]
    with ExitStack() as stack:
        processes = []
        for command in commands:
            process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        outputs = [process.communicate(timeout=LIMIT_S)[0] for process in reversed(processes)]
        if any(process.returncode for process in processes):
            raise BenchError(f"statuses {[process.returncode for process in processes]}: {''.join(outputs)}")
    return json.loads(outputs[-1].splitlines()[-1])
