#!/usr/bin/env python3
"""Times the readers of binary trajectories, and says whether they or the engine limit `erg eval`.

The files are written to $TMPDIR and read back from the page cache, so no disk is timed.
"""

import argparse
import itertools
import json
import random
import tempfile
import time
from pathlib import Path

import hollow
from harness import (
    BenchError,
    Case,
    Daemon,
    add_folder_options,
    find_cases,
    row,
    run,
    run_script,
    start_daemon,
    verdict,
)
from trajectories import ANGSTROMS_PER_NM, WRITERS, Frame, Point

DISTINCT_FRAMES = 4
NOISE_NM = 0.002
REPEATS = 3
BATCH = 24
MOST_SHARE = 1.2  # of the engine's own time a frame
MOST_ERROR = 2e-3  # of the energy; XTC rounds positions to a picometre


def make_frames(case: Case) -> tuple[list[Frame], Point]:
    """The case's first frame, and then copies with noise."""
    lattice, places = case.first_frame()
    box = [x / ANGSTROMS_PER_NM for x in lattice]
    if sum(map(bool, box)) != len(box[::4]) or not box:
        raise BenchError(f"{case.name} has no rectangular box")
    first = [tuple(x / ANGSTROMS_PER_NM for x in place) for place in places]
    noise = random.Random(1).uniform
    others = ([tuple(x + noise(-NOISE_NM, NOISE_NM) for x in point) for point in first] for _ in itertools.count())
    return [first, *itertools.islice(others, DISTINCT_FRAMES - 1)], tuple(box[::4])


def first_energy(daemon: Daemon, system: Path, coordinates: Path) -> float:
    return float(json.loads(daemon.erg("eval", system, coordinates, "--frames", "0", "--json"))["total"])


def eval_us(daemon: Daemon, system: Path, coordinates: Path, frames: int) -> float:
    """What each frame adds to a run of one frame."""

    def seconds(count: int) -> float:
        began = time.perf_counter()
        daemon.erg("eval", system, coordinates, "--frames", f":{count}", "--ignore-elements")
        return time.perf_counter() - began

    one, many = (min(seconds(count) for _ in range(REPEATS)) for count in (1, frames))
    return (many - one) / (frames - 1) * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("engine", choices=["gpu", "cpu"])
    add("--case", default="dhfr-pme", help="one with a rectangular box (default: %(default)s)")
    add("--format", action="append", choices=WRITERS, help="may be repeated (default: all)")
    add("--frames", type=int, help="in each file (default: 4,000 on the GPU and 1,000 on the CPU)")
    add("--seconds", type=float, default=0.4, help="the most for a run of the real model (default: %(default)s)")
    add_folder_options(parser)
    arguments = parser.parse_args()
    case = find_cases(arguments).get(arguments.case)
    if not case:
        raise BenchError(f"{arguments.case} was not found: give its parent folder with --reference")
    count = max(arguments.frames or (4000 if arguments.engine == "gpu" else 1000), 2)
    frames, sides = make_frames(case)
    with tempfile.TemporaryDirectory() as folder, start_daemon(arguments.build, arguments.engine) as daemon:
        system, empty = case.files[0], hollow.make(case, Path(folder)).files[0]
        batches = daemon.erg("bench", *case.files, "--batch", BATCH, "--seconds", arguments.seconds, "--json")
        engine_us = 1e6 / json.loads(batches)["per_second"]
        evaluated = min(max(int(arguments.seconds * 1e6 / engine_us), 2), count)
        energy = first_energy(daemon, *case.files)
        print(f"{daemon.device}; {case.name}; microseconds a frame")
        print("read, skip: one core. threads: erg eval with a model of one bond. batches: erg bench --batch")
        row("format", "bytes", "read", "skip", "threads", "erg eval", "batches", "ratio", "target", "")
        for name in arguments.format or WRITERS:
            header, records = WRITERS[name](frames, sides)
            path = Path(folder) / "frames"
            with path.open("wb") as file:
                file.writelines([header, *itertools.islice(itertools.cycle(records), count)])
            if abs(first_energy(daemon, system, path) - energy) > MOST_ERROR * abs(energy):
                raise BenchError(f"the {name} file does not give the case's energy")
            daemon.await_idle()
            alone = json.loads(run(arguments.build / "bin/readers-timer", path, case.atoms))
            threads, whole = eval_us(daemon, empty, path, count), eval_us(daemon, system, path, evaluated)
            times = (f"{us:,.1f}" for us in (alone["read_us"], alone["skip_us"], threads, whole, engine_us))
            ratio = whole / engine_us
            row(name, f"{len(records[0]):,}", *times, f"{ratio:.2f}", MOST_SHARE, verdict(ratio <= MOST_SHARE))


if __name__ == "__main__":
    run_script(main)
