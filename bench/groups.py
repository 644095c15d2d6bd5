#!/usr/bin/env python3
"""Times erg_groups() on one frame beside a plain evaluation, both from the caller's side."""

import argparse
import ctypes
import statistics
import time
from collections.abc import Callable
from ctypes import addressof, byref, c_double, c_int32, c_size_t, c_void_p
from functools import partial

from harness import Case, Daemon, add_folder_options, find_cases, row, run_script, start_daemon, verdict
from liberg import Batch, Library

TARGET_CASE = "t4l-obc"
MOST_EVALUATIONS = 3
PAIR_BYTES = 48
ROOM_A_GROUP = 256


class GroupRequest(ctypes.Structure):
    _fields_ = (
        ("frames", c_size_t),
        *((name, c_void_p) for name in ("positions", "boxes")),
        ("groups", c_size_t),
        *((name, c_void_p) for name in ("group_of", "totals", "remainders", "statuses", "pairs")),
        ("room", c_size_t),
        *((name, c_void_p) for name in ("counts", "atom_energies", "progress", "context")),
    )


def median_us(call: Callable[[], object], seconds: float) -> float:
    call()
    times: list[float] = []
    end = time.perf_counter() + seconds
    while not times or time.perf_counter() < end:
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return 1e6 * statistics.median(times)


def finest_groups(library: Library, case: Case) -> tuple[str, list[int]]:
    """Residues if the case has an Amber topology to name them, and else molecules."""
    model, group_of = library.make("model_read", bytes(case.files[0])), (c_int32 * case.atoms)()
    topology = case.folder / "system.prmtop.gz"
    kind = "residues" if topology.exists() else "molecules"
    if topology.exists():
        library.call("model_read_names", model, bytes(topology))
    library.call(f"model_{kind}", model, group_of)
    return kind, list(group_of)


def measure(library: Library, daemon: Daemon, case: Case, seconds: float) -> None:
    batch = Batch(library, case, 1)
    handle = batch.open(daemon.socket)
    batch.evaluate(handle)
    plain = median_us(partial(library.c.erg_evaluate, handle, batch.request), seconds)
    halves = [2 * atom // case.atoms for atom in range(case.atoms)]
    for name, groups, with_atoms in (
        (*finest_groups(library, case), False),
        ("halves", halves, False),
        ("+ atoms", halves, True),
    ):
        count = max(groups) + 1
        group_of, atoms = (c_int32 * case.atoms)(*groups), (c_double * case.atoms)()
        pairs, listed = ctypes.create_string_buffer(PAIR_BYTES * ROOM_A_GROUP * count), c_size_t()
        request = GroupRequest(
            1, addressof(batch.positions), None, count, addressof(group_of), addressof(batch.energies)
        )
        request.pairs, request.room, request.counts = addressof(pairs), ROOM_A_GROUP * count, addressof(listed)
        request.atom_energies = addressof(atoms) if with_atoms else None
        library.call("groups", handle, byref(request))
        taken = median_us(partial(library.c.erg_groups, handle, byref(request)), seconds)
        has_target = (case.name, name, daemon.engine) == (TARGET_CASE, "residues", "gpu")
        target = verdict(taken <= MOST_EVALUATIONS * plain) if has_target else ""
        row(case.name, name, count, listed.value, f"{plain:.1f}", f"{taken:.1f}", f"{taken / plain:.2f}", target)
    batch.close(handle)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=("cpu", "gpu"))
    parser.add_argument("cases", nargs="*", default=["ala2-obc", "ala2-pme", TARGET_CASE, "dhfr-pme"])
    parser.add_argument("--seconds", type=float, default=0.3, help="for each figure")
    add_folder_options(parser)
    arguments = parser.parse_intermixed_args()
    cases, library = find_cases(arguments), Library(arguments.build)
    with start_daemon(arguments.build, arguments.engine) as daemon:
        row("case", "by", "groups", "pairs", "plain us", "groups us", "ratio", f"target {MOST_EVALUATIONS}")
        for name in arguments.cases:
            if name in cases:
                measure(library, daemon, cases[name], arguments.seconds)
            else:
                print(f"{name} not found: give its parent folder with --reference")


if __name__ == "__main__":
    run_script(main)
