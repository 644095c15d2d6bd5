"""The sections of compare.py on custom forces. Their targets are for an H100."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import buckingham
from harness import Case, Daemon, row, verdict
from timing import OUTPUTS, Bench

TARGETS_US = {"charmm36-peptide": {"energy": 36, "forces": 56}}
TILINGS = {"buckingham-1k": 1, "buckingham-8k": 2, "buckingham-64k": 4, "buckingham-512k": 8}
SPEED_UPS = {"alchemical": 4, "restraints": 4, **dict.fromkeys(TILINGS, 0.5), "buckingham-1k": 2}
CASES = [*TARGETS_US, *SPEED_UPS]
MAX_CPU_TILING = 4

STATES = 32
MAX_STATES_OVER_ONE = 3
STATES_SPEED_UP = 50


def cases(bench: Bench, daemon: Daemon) -> Iterator[Case]:
    yield from bench.cases(name for name in CASES if name not in TILINGS)
    for name, times in TILINGS.items():
        if bench.wants(name) and (daemon.engine == "gpu" or times <= MAX_CPU_TILING):
            with tempfile.TemporaryDirectory() as folder:
                yield buckingham.make(name, bench.found["lj-fluid"], times, Path(folder))


def fastest(peer: dict[str, Any], output: str) -> float | None:
    return min((float(figures[output]["p50_us"]) for figures in peer.values()), default=None)


def beside(theirs: float | None, ours: float) -> tuple[str, str, str]:
    """OpenMM's time, ergd's and the speed-up."""
    return (f"{theirs:.1f}", f"{ours:.1f}", f"{theirs / ours:.2f}") if theirs else ("-", f"{ours:.1f}", "-")


def judged(daemon: Daemon, target: str, met: bool | None) -> tuple[str, str]:
    return target, verdict(met) if daemon.engine == "gpu" and met is not None else "-"


def speed_up_verdict(daemon: Daemon, theirs: float | None, ours: float, target: float) -> tuple[str, str]:
    return judged(daemon, f"{target} times", theirs >= target * ours if theirs else None)


def latency(bench: Bench, daemon: Daemon) -> None:
    """One blocking call with custom forces, in microseconds"""
    row("case", "output", "OpenMM p50", "ergd p50", "speed-up", "ergd p99", "H100 target")
    for case in cases(bench, daemon):
        peer = bench.openmm(daemon, case)
        for output, options in OUTPUTS.items():
            ours, theirs = bench.time(daemon, case, *options), fastest(peer, output)
            p50 = ours["p50_us"]
            if limits := TARGETS_US.get(case.name):
                target = judged(daemon, f"{limits[output]} us", p50 <= limits[output])
            else:
                target = speed_up_verdict(daemon, theirs, p50, SPEED_UPS[case.name])
            row(case.name, output, *beside(theirs, p50), f"{ours['p99_us']:.1f}", *target)


def decoupling() -> list[dict[str, float]]:
    """The charges go first, and then the rest."""
    done = [2 * k / (STATES - 1) for k in range(STATES)]
    return [{"lambda_electrostatics": max(0, 1 - x), "lambda_sterics": min(1, 2 - x)} for x in done]


def states(bench: Bench, daemon: Daemon) -> None:
    """Microseconds for one frame of alchemical in 32 states, against one evaluation and against OpenMM's loop"""
    for case in bench.cases(["alchemical"]):
        with tempfile.TemporaryDirectory() as folder:
            for_ergd, for_timer = Path(folder) / "states.json", Path(folder) / "states.txt"
            for_ergd.write_text(json.dumps(decoupling()))
            lines = [" ".join(f"{name}={value}" for name, value in state.items()) for state in decoupling()]
            for_timer.write_text("\n".join(lines))
            loop = fastest(bench.openmm(daemon, case, f"--states={for_timer}"), "energy")
            one, many = (bench.time(daemon, case, *options)["p50_us"] for options in ((), ("--states", for_ergd)))
        row("against", "that", "the states", "ratio", "H100 target")
        cost = judged(daemon, f"{MAX_STATES_OVER_ONE} at most", many <= MAX_STATES_OVER_ONE * one)
        row("one evaluation", f"{one:.1f}", f"{many:.1f}", f"{many / one:.2f}", *cost)
        row("OpenMM's loop", *beside(loop, many), *speed_up_verdict(daemon, loop, many, STATES_SPEED_UP))
