#!/usr/bin/env python3
"""Times minimisation beside OpenMM's LocalEnergyMinimizer, from the same starts and at the default tolerance."""

import argparse
import ctypes
import gzip
import json
import math
import os
import random
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_double, c_int32, c_size_t, c_uint32, c_void_p
from dataclasses import dataclass
from pathlib import Path

from harness import (
    Case,
    Daemon,
    add_folder_options,
    find_cases,
    peer_environment,
    row,
    run,
    run_script,
    start_daemon,
    verdict,
)
from liberg import BOX, Batch, Library

Frame = list[float]

CONFORMERS_SPEED_UP = 20
PROTEIN_SPEED_UP = 3
MOST_PROCESSES = 14
PROTEIN_STARTS = 3
SAMPLE_A_SECOND = 500  # more conformers than one of OpenMM's processes can do
ANGSTROMS = 10
# Alanine dipeptide's phi and psi, as the two atoms of each axis. The atoms after the second turn about it.
BACKBONE = ((6, 8), (8, 14))
PLATFORMS = {
    "Reference": ["Reference"],
    "CPU x1": ["CPU", "Threads=1"],
    "CPU": ["CPU"],
    "CUDA": ["CUDA", "Precision=mixed", "UseBlockingSync=false"],
}


class Minimum(ctypes.Structure):
    _fields_ = (
        ("status", c_int32),
        ("converged", c_int32),
        ("steps", c_uint32),
        ("energy", c_double),
        ("rms", c_double),
    )


class Minimization(ctypes.Structure):
    _fields_ = (
        ("frames", c_size_t),
        *((name, c_void_p) for name in ("positions", "boxes", "frozen")),
        ("tolerance", c_double),
        ("most_steps", c_uint32),
        *((name, c_void_p) for name in ("minima", "progress", "context")),
    )


@dataclass(frozen=True)
class Outcome:
    per_second: float
    energies: dict[int, float]  # by start


def read_frames(library: Library, case: Case, most: int) -> list[Frame]:
    reader = library.make("reader_open", bytes(case.files[1]), c_size_t(case.atoms))
    frames: list[Frame] = []
    positions = (c_double * (3 * case.atoms))()
    while len(frames) < most and library.call("reader_next", reader, positions, (c_double * BOX)()):
        frames.append(list(positions))
    library.c.erg_reader_close(reader)
    return frames


def twisted(frame: Frame, generator: random.Random) -> Frame:
    frame = frame.copy()
    for start, end in BACKBONE:
        tail, head = frame[3 * start : 3 * start + 3], frame[3 * end : 3 * end + 3]
        u, v, w = ((h - t) / math.dist(head, tail) for h, t in zip(head, tail, strict=True))
        angle = generator.uniform(-math.pi, math.pi)
        cos, sin = math.cos(angle), math.sin(angle)
        for at in range(3 * end + 3, len(frame), 3):
            x, y, z = frame[at] - head[0], frame[at + 1] - head[1], frame[at + 2] - head[2]
            along = (u * x + v * y + w * z) * (1 - cos)
            frame[at] = head[0] + x * cos + (v * z - w * y) * sin + u * along
            frame[at + 1] = head[1] + y * cos + (w * x - u * z) * sin + v * along
            frame[at + 2] = head[2] + z * cos + (u * y - v * x) * sin + w * along
    return frame


def as_xyz(frame: Frame) -> str:
    words = [f"{ANGSTROMS * value:.10f}" for value in frame]
    return f"{len(frame) // 3}\n\n" + "".join(f"X {' '.join(words[at : at + 3])}\n" for at in range(0, len(words), 3))


@dataclass(frozen=True)
class Bench:
    library: Library
    daemon: Daemon
    peer: Path
    seconds: float

    def minimize(self, handle: c_void_p, frames: list[Frame]) -> tuple[float, list[Minimum]]:
        values = [value for frame in frames for value in frame]
        positions, minima = (c_double * len(values))(*values), (Minimum * len(frames))()
        call = Minimization(len(frames), ctypes.addressof(positions), minima=ctypes.addressof(minima))
        self.library.call("energy", handle, positions, None, byref(c_double()), None)  # It wakes the daemon.
        began = time.perf_counter()
        self.library.call("minimize", handle, byref(call))
        return time.perf_counter() - began, list(minima)

    def ours(self, case: Case, calls: list[list[Frame]]) -> Outcome:
        batch = Batch(self.library, case, 1)
        handle = batch.open(self.daemon.socket)
        self.minimize(handle, calls[0][:1])  # The first call opens a lane.
        done = [self.minimize(handle, frames) for frames in calls]
        batch.close(handle)
        seconds, minima = sum(took for took, _ in done), [minimum for _, some in done for minimum in some]
        steps = sum(minimum.steps for minimum in minima)
        converged = sum(minimum.converged for minimum in minima)
        print(
            f"{case.name}: {converged} of {len(minima)} converged in {seconds:.3f} s,"
            f" with {steps / len(minima):.0f} steps each and {steps / seconds:,.0f} steps a second"
        )
        return Outcome(len(minima) / seconds, {start: minimum.energy for start, minimum in enumerate(minima)})

    def openmm(self, case: Case, frames: list[Frame], platform: str, processes: int) -> Outcome:
        """Each process takes every so-manyth frame, for as long as the seconds last."""
        self.daemon.await_idle()
        with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(processes) as pool:
            system, shares = Path(folder) / "system.xml", [Path(folder) / f"{k}.xyz" for k in range(processes)]
            system.write_bytes(gzip.decompress(case.files[0].read_bytes()))
            for k, share in enumerate(shares):
                share.write_text(
                    "".join(map(as_xyz, frames[k::processes][: math.ceil(SAMPLE_A_SECOND * self.seconds)]))
                )
            timer = [self.peer / "openmm-timer", "--minimize", self.peer / "lib/plugins", system]
            words, env = [self.seconds, *PLATFORMS[platform]], peer_environment()
            results = list(pool.map(lambda share: json.loads(run(*timer, share, *words, env=env)), shares))
        return Outcome(
            sum(len(result["energies"]) / result["seconds"] for result in results),
            {k + processes * n: e for k, result in enumerate(results) for n, e in enumerate(result["energies"])},
        )

    def compare(self, case: Case, calls: list[list[Frame]], platforms: list[str], processes: int, target: int) -> None:
        ours, frames = self.ours(case, calls), [frame for frames in calls for frame in frames]
        if not self.peer.is_dir():
            print(f"{ours.per_second:,.1f} a second; `make bench-peer` adds OpenMM's figures\n")
            return
        row("OpenMM on", "OpenMM /s", "ergd /s", "speed-up", f"target {target}", "starts", "OpenMM mean", "ergd mean")
        for platform in platforms:
            theirs = self.openmm(case, frames, platform, processes)
            ratio = ours.per_second / theirs.per_second
            rates = f"{theirs.per_second:,.2f}", f"{ours.per_second:,.2f}", f"{ratio:.1f}", verdict(ratio >= target)
            means = (statistics.fmean(side.energies[start] for start in theirs.energies) for side in (theirs, ours))
            row(f"{processes} x {platform}", *rates, len(theirs.energies), *(f"{mean:.3f}" for mean in means))
        print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("engine", choices=("cpu", "gpu"))
    add("--conformers", type=int, default=10000, help="of ala2-obc, with random phi and psi")
    add("--protein", default="dhfr-pme", help="the case whose frames are minimised one at a time")
    add("--platform", choices=PLATFORMS, action="append", help="OpenMM's, for the conformers; may be repeated")
    add("--seconds", type=float, default=1.5, help="after which OpenMM starts no more")
    add_folder_options(parser)
    arguments = parser.parse_args()
    cases, library, generator = find_cases(arguments), Library(arguments.build), random.Random(1)
    with start_daemon(arguments.build, arguments.engine) as daemon:
        bench = Bench(library, daemon, arguments.build / "peer", arguments.seconds)
        seeds = read_frames(library, cases["ala2-obc"], arguments.conformers)
        conformers = [twisted(seeds[k % len(seeds)], generator) for k in range(arguments.conformers)]
        processes = min(MOST_PROCESSES, len(os.sched_getaffinity(0)), len(conformers))
        platforms = arguments.platform or ["Reference", "CPU x1"]
        bench.compare(cases["ala2-obc"], [conformers], platforms, processes, CONFORMERS_SPEED_UP)
        if arguments.protein not in cases:
            print(f"{arguments.protein} not found: give its parent folder with --reference")
            return
        protein = cases[arguments.protein]
        starts = [[frame] for frame in read_frames(library, protein, PROTEIN_STARTS)]
        bench.compare(protein, starts, ["CUDA" if arguments.engine == "gpu" else "CPU"], 1, PROTEIN_SPEED_UP)


if __name__ == "__main__":
    run_script(main)
