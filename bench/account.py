#!/usr/bin/env python3
"""Says where the microseconds of a request go, and what it would take if the kernel were launched for it."""

import argparse
import json
from itertools import pairwise

from harness import add_folder_options, find_cases, row, run, run_script

CASES = (
    "ala2-vacuum",
    "ala2-obc",
    "hostguest-vacuum",
    "peptide-gbn2",
    "lj-fluid",
    "water-rf",
    "ala2-pme",
    "t4l-obc",
    "dhfr-pme",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("engine", choices=("gpu", "cpu"), help="No daemon may have the GPU meanwhile.")
    add("--case", action="append", help="only this one; may be repeated")
    add("--precision", choices=("mixed", "double"), default="mixed")
    add("--seconds", type=float, default=0.05, help="for each measurement (default: %(default)s)")
    add_folder_options(parser)
    arguments = parser.parse_args()
    cases = find_cases(arguments)
    names = [name for name in arguments.case or CASES if name in cases]
    files = [file for name in names for file in cases[name].files]
    settings = arguments.engine, arguments.precision, arguments.seconds
    lines = run(arguments.build / "bin/account-timer", *settings, *files).splitlines()
    print("Median microseconds. A phase includes the wait for its last item.")
    row("case", "outputs", "workers", "resident", "launched")
    requests = [(name, outputs) for name in names for outputs in ("energy", "forces")]
    for (name, outputs), line in zip(requests, lines, strict=True):
        found = json.loads(line)
        row(name, outputs, found["workers"], f"{found['resident_us']:.1f}", f"{found['launched_us']:.1f}")
        ends = pairwise([("", 0), *found["ends_us"]])
        print("    " + ", ".join(f"{stretch} {end - start:.1f}" for (_, start), (stretch, end) in ends))


if __name__ == "__main__":
    run_script(main)
