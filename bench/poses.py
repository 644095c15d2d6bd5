"""Pose scores a second from one caller.

The ligand is p-xylene against T4 lysozyme, in vacuum and with OBC2; and six waters against the rest of solvated DHFR,
with PME. With either solvent it is both free and restrained to the protein.
"""

import argparse
import ctypes
import gzip
import random
import re
import tempfile
import time
from array import array
from ctypes import byref, c_double, c_int32, c_size_t, c_void_p
from pathlib import Path

from harness import BenchError, Case, add_folder_options, find_cases, row, run_script, start_daemon, verdict
from liberg import BOX, Library

CASES = "t4l-obc", "dhfr-pme"
LIGAND_ATOMS = 18  # the last ones
DIFFERENT_POSES = 1024
SHIFT_NM, JITTER_NM = 0.1, 0.005
TARGETS = {"vacuum": 8e6, "OBC2": 110e3}
BATCHES = {
    "gpu": {"vacuum": 131072, "OBC2": 4096, "OBC2, restrained": 1024, "PME": 8192, "PME, restrained": 1024},
    "cpu": {"vacuum": 4096, "OBC2": 32, "OBC2, restrained": 32, "PME": 128, "PME, restrained": 32},
}
MIXED, DOUBLE = 0, 1
BONDS = 2  # of enum erg_table
RESTRAINT = 1.0, 10.0  # its length and stiffness


class Poses(ctypes.Structure):
    _fields_ = [("count", c_size_t)] + [
        (name, c_void_p)
        for name in ("positions", "interactions", "internals", "statuses", "forces", "progress", "context")
    ]


def make_poses(ligand: list[float], count: int) -> "array[float]":
    """Rigid shifts within the pocket, many of them into close contacts, with a little noise on each atom."""
    draw = random.Random(1).uniform
    poses = array("d")
    for _ in range(min(count, DIFFERENT_POSES)):
        shift = [draw(-SHIFT_NM, SHIFT_NM) for _ in range(3)]
        poses.extend(value + shift[k % 3] + draw(-JITTER_NM, JITTER_NM) for k, value in enumerate(ligand))
    return poses * -(-count // DIFFERENT_POSES)


class Scorer:
    def __init__(
        self, library: Library, socket: Path, system: Path, case: Case, precision: int, restrained: bool
    ) -> None:
        self.library = library
        model = library.make("model_read", bytes(system))
        if restrained:
            ends = (c_int32 * 2)(0, case.atoms - LIGAND_ATOMS)
            library.call("model_add", model, BONDS, c_size_t(1), ends, (c_double * 2)(*RESTRAINT), 0)
        frame = (c_double * (3 * case.atoms))()
        reader = library.make("reader_open", bytes(case.files[1]), c_size_t(case.atoms))
        library.call("reader_next", reader, frame, (c_double * BOX)())
        client = library.make("connect", bytes(socket), None)
        self.handle = library.make("open", client, model, precision)
        library.c.erg_reader_close(reader)
        library.c.erg_disconnect(client)
        library.c.erg_model_free(model)
        atoms = (c_int32 * LIGAND_ATOMS)(*range(case.atoms - LIGAND_ATOMS, case.atoms))
        library.call("set_ligand", self.handle, c_size_t(LIGAND_ATOMS), atoms)
        library.call("set_receptor", self.handle, frame, None, None)
        self.ligand = list(frame)[-3 * LIGAND_ATOMS :]

    def rate(self, count: int, seconds: float, forces: bool = False) -> tuple[float, "array[float]"]:
        """Poses a second in calls of `count`, and their interaction energies."""
        positions, interactions = make_poses(self.ligand, count), array("d", bytes(8 * count))
        outputs = [interactions, interactions[:], interactions[:], *([positions[:]] if forces else [])]
        call = byref(Poses(count, *(numbers.buffer_info()[0] for numbers in (positions, *outputs))))
        self.library.call("score", self.handle, call)
        start, calls = time.perf_counter(), 0
        while not calls or time.perf_counter() < start + seconds:
            self.library.call("score", self.handle, call)
            calls += 1
        return calls * count / (time.perf_counter() - start), interactions


def measure(name: str, mixed: Scorer, double: Scorer, engine: str, seconds: float) -> None:
    batch = BATCHES[engine][name]
    rate, scores = mixed.rate(batch, seconds)
    double_rate, exact = double.rate(batch // 4, seconds)
    error = max(abs(got - want) / (1e-3 + 1e-5 * abs(want)) for got, want in zip(scores, exact, strict=False))
    figures = rate, mixed.rate(batch // 4, seconds, forces=True)[0], double_rate, 1e6 / mixed.rate(1, seconds)[0]
    met = verdict(rate >= TARGETS[name]) if engine == "gpu" and name in TARGETS else "-"
    row(name, *(f"{figure:,.0f}" for figure in figures), f"{error:.2f}", met)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=("gpu", "cpu"), help="The GPU's targets are set for an H100.")
    parser.add_argument("--seconds", type=float, default=0.2, help="for each measurement (default: %(default)s)")
    add_folder_options(parser)
    arguments = parser.parse_args()
    found = find_cases(arguments)
    for name in CASES:
        if name not in found:
            raise BenchError(f"{name} was not found: give its parent folder with --reference")
    t4l, dhfr = (found[name] for name in CASES)
    library = Library(arguments.build)
    with tempfile.TemporaryDirectory() as folder, start_daemon(arguments.build, arguments.engine) as daemon:
        vacuum, text = Path(folder) / "vacuum.xml", gzip.decompress(t4l.files[0].read_bytes()).decode()
        vacuum.write_text(re.sub(r'<Force [^>]*type="GBSAOBCForce".*?</Force>', "", text, flags=re.DOTALL))
        print(daemon.device)
        print("The error is the largest from double precision, in units of 1e-3 kJ/mol + 1e-5 of the score.")
        row("poses a second", "mixed", "with forces", "double", "one, in us", "error", "target")
        for name in BATCHES[arguments.engine]:
            case = dhfr if "PME" in name else t4l
            system = vacuum if name == "vacuum" else case.files[0]
            mixed, double = (
                Scorer(library, daemon.socket, system, case, each, "restrained" in name) for each in (MIXED, DOUBLE)
            )
            measure(name, mixed, double, arguments.engine, arguments.seconds)
            library.c.erg_close(mixed.handle)
            library.c.erg_close(double.handle)


if __name__ == "__main__":
    run_script(main)
