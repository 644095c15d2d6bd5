#!/usr/bin/env python3
"""What a call from Python adds to the same call from C.

Short loops in each language take turns on one handle, with the same inputs, which differ at every call. A figure is
the median of those rounds, and `added` the median of their differences.
"""

import argparse
import ctypes
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from harness import add_folder_options, find_cases, row, run_script, start_daemon, verdict

import erg
from erg._library import c

CALLS = 100  # in a round
TARGET_US = 1.5
NOISE_NM = 1e-3

Loop = Callable[[], object]


def loops(system: erg.System, frame: Any, timer: Path) -> Iterator[tuple[str, Loop, Loop]]:
    library = ctypes.CDLL(str(timer))
    pointer, size = ctypes.c_void_p, ctypes.c_size_t
    library.loop_energies.argtypes = library.loop_trials.argtypes = pointer, pointer, size, pointer, size, pointer
    frames = frame + np.random.default_rng(1).normal(0, NOISE_NM, (CALLS, *frame.shape))
    atoms = np.arange(3)
    places, forces = np.ascontiguousarray(frames[:, atoms]), np.empty_like(frame)
    each_frame, each_place = list(frames), list(places)

    def in_c(loop: Any, function: Any, inputs: Any, last: Any) -> Loop:
        return lambda: system._call(loop, function, CALLS, inputs, inputs[0].size, last)

    def energies() -> None:
        for positions in each_frame:
            system.energy(positions)

    def new_forces() -> None:
        for positions in each_frame:
            system.energy_and_forces(positions)

    def forces_in_place() -> None:
        for positions in each_frame:
            system.energy_and_forces(positions, out=forces)

    def trials() -> None:
        for positions in each_place:
            system.trial(atoms, positions)

    yield "energy", in_c(library.loop_energies, c.energy, frames, None), energies
    yield "with forces", in_c(library.loop_energies, c.energy, frames, forces), new_forces
    yield "with forces, out=", in_c(library.loop_energies, c.energy, frames, forces), forces_in_place
    system.set_state(frame)
    yield "trial", in_c(library.loop_trials, c.trial, places, atoms.astype(np.int32)), trials


def microseconds(loop: Loop) -> float:
    began = time.perf_counter_ns()
    loop()
    return (time.perf_counter_ns() - began) / 1000 / CALLS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=["cpu", "gpu"])
    parser.add_argument("--case", default="ala2-vacuum")
    parser.add_argument("--rounds", type=int, default=500)
    add_folder_options(parser)
    arguments = parser.parse_args()
    model, coordinates = find_cases(arguments)[arguments.case].files
    with start_daemon(arguments.build, arguments.engine) as daemon, erg.System(model, socket=daemon.socket) as system:
        row("µs a call", "C", "Python", "added", f"under {TARGET_US}")
        frame = system.read(coordinates, 1).positions[0]
        for name, from_c, from_python in loops(system, frame, arguments.build / "lib/python-call.so"):
            rounds = [(microseconds(from_c), microseconds(from_python)) for _ in range(arguments.rounds)]
            in_c, in_python = map(statistics.median, zip(*rounds, strict=True))
            added = statistics.median(python - plain for plain, python in rounds)
            row(name, f"{in_c:.2f}", f"{in_python:.2f}", f"{added:.2f}", verdict(added < TARGET_US))


if __name__ == "__main__":
    run_script(main)
