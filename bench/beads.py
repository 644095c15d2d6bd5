#!/usr/bin/env python3
"""Times path-integral dynamics under real i-PI, which must be on the PATH, against the number of beads."""

import argparse
import json
import tempfile
from pathlib import Path

from harness import add_folder_options, find_cases, row, run_script, start_daemon
from ipi_runs import example_input, simulate

# i-PI's mode, and whether a request has all the beads.
WAYS = {"one a request": ("unix", False), "batch, unix": ("unix", True), "batch, shm": ("shm", True)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=["gpu", "cpu"])
    parser.add_argument("--case", default="ala2-vacuum", help="one with no constraints (default: %(default)s)")
    parser.add_argument("--beads", type=int, nargs="+", default=[1, 4, 16, 64])
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--repeats", type=int, default=3, help="the fastest counts (default: %(default)s)")
    add_folder_options(parser)
    arguments = parser.parse_args()
    case = find_cases(arguments)[arguments.case]
    with start_daemon(arguments.build.resolve(), arguments.engine) as daemon:
        print(f"{json.loads(daemon.erg('status', '--json'))['device']}; {case.name}, of {case.atoms} atoms")
        row("way", "beads", "steps/s", "req./step", "in ergd")
        for beads in arguments.beads:
            for way, (mode, batched) in WAYS.items():
                summaries = []
                for _ in range(arguments.repeats):
                    with tempfile.TemporaryDirectory() as folder:
                        tree = example_input(case, Path(folder), beads, arguments.steps, mode, beads if batched else 1)
                        summaries.append(simulate(daemon, case, Path(folder), tree))
                best = min(summaries, key=lambda summary: summary["seconds"])
                rate, requests = arguments.steps / best["seconds"], best["requests"] / (arguments.steps + 1)
                row(way, beads, f"{rate:.0f}", f"{requests:.2f}", f"{best['evaluating_seconds'] / best['seconds']:.0%}")


if __name__ == "__main__":
    run_script(main)
