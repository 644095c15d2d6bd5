#!/usr/bin/env python3
"""Times Monte Carlo trials and sweeps through the public calls, and says which of the targets for them are met."""

import argparse
import json
from dataclasses import dataclass
from typing import Any

from harness import add_folder_options, find_cases, row, run, run_script, start_daemon, verdict

CPU_SPEED_UP = 100
KELVIN = {"lj-fluid": 120}
ROOM_KELVIN = 300
MANY = 0  # chains: enough to keep every worker busy
MANY_CHAINS = {"gpu": 264, "cpu": 16}
LABELS = {
    "energy": "full energy",
    "trial": "trial",
    "commit": "half committed",
    "side-chain": "side chain",
    "widom": "Widom",
    "sweep": "NVT",
    "npt": "NPT",
}


@dataclass(frozen=True)
class Job:
    """A trial moves a molecule like the case's last. The target is for an H100: microseconds, or moves a second."""

    name: str
    count: int = 1
    target: float | None = None


JOBS = {
    "water-rf": [
        Job("energy"),
        Job("trial", target=8),
        Job("commit"),
        Job("trial", 64, target=20),
        Job("widom", 1024),
        Job("sweep"),
        Job("npt"),
    ],
    "dhfr-pme": [Job("energy"), Job("trial", target=12), Job("commit", target=25), Job("side-chain"), Job("sweep")],
    "ala2-pme": [Job("trial"), Job("commit"), Job("sweep"), Job("sweep", MANY)],
    "t4l-obc": [Job("energy"), Job("trial")],
    "lj-fluid": [Job("trial"), Job("sweep", target=700e3), Job("sweep", MANY, target=50e6)],
}


@dataclass(frozen=True)
class Result:
    case: str
    job: Job
    count: int
    figures: Any


def print_calls(results: list[Result], engine: str) -> None:
    print("\nMicroseconds a call. The target is for the mean.")
    row("job", "case", "at once", "mean", "p50", "p99", "target", "")
    for result in results:
        target = result.job.target if engine == "gpu" else None
        times = [f"{result.figures[key]:,.1f}" for key in ("mean_us", "p50_us", "p99_us")]
        judged = [target, verdict(result.figures["mean_us"] <= target)] if target else []
        row(LABELS[result.job.name], result.case, result.count, *times, *judged)
    means = {r.job.name: r.figures["mean_us"] for r in results if r.case == "dhfr-pme"}
    if engine == "cpu" and {"energy", "trial"} <= means.keys():
        ratio = means["energy"] / means["trial"]
        print(f"\nA trial on dhfr-pme is {ratio:,.0f} times as fast as a full energy.", end=" ")
        print(f"The target is {CPU_SPEED_UP}: {verdict(ratio >= CPU_SPEED_UP)}")


def print_sweeps(results: list[Result], engine: str) -> None:
    print("\nMoves a second, of all chains together.")
    row("sweep", "case", "chains", "moves/s", "accepted", "target", "")
    for result in results:
        target, rate = result.job.target if engine == "gpu" else None, result.figures["per_second"]
        judged = [f"{target:,.0f}", verdict(rate >= target)] if target else []
        figures = f"{rate:,.0f}", f"{result.figures['accepted']:.0%}"
        row(LABELS[result.job.name], result.case, result.count, *figures, *judged)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("engine", choices=("gpu", "cpu"), help="The GPU's targets are set for an H100.")
    add("--case", action="append", choices=list(JOBS), help="only this one; may be repeated")
    add("--job", action="append", choices=list(LABELS), help="only this one; may be repeated")
    add("--chains", type=int, help=f"where there are many (default: {MANY_CHAINS})")
    add("--seconds", type=float, default=0.15, help="for each measurement (default: %(default)s)")
    add_folder_options(parser)
    arguments = parser.parse_args()
    cases, results = find_cases(arguments), []
    with start_daemon(arguments.build, arguments.engine) as daemon:
        print(f"{daemon.device}; mixed precision")
        for name in arguments.case or JOBS:
            jobs = [job for job in JOBS[name] if job.name in (arguments.job or LABELS)]
            if name not in cases:
                print(f"{name} was not found: give its parent folder with --reference")
            elif jobs:
                counts = [job.count or arguments.chains or MANY_CHAINS[arguments.engine] for job in jobs]
                words = [f"{job.name}:{count}" for job, count in zip(jobs, counts, strict=True)]
                settings = arguments.seconds, KELVIN.get(name, ROOM_KELVIN)
                lines = run(arguments.build / "bin/moves-timer", daemon.socket, *cases[name].files, *settings, *words)
                for job, count, line in zip(jobs, counts, lines.splitlines(), strict=True):
                    results.append(Result(name, job, count, json.loads(line)))
    print_calls([result for result in results if "mean_us" in result.figures], arguments.engine)
    print_sweeps([result for result in results if "per_second" in result.figures], arguments.engine)


if __name__ == "__main__":
    run_script(main)
