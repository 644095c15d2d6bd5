#!/usr/bin/env python3
"""Times an `evaluate` on the socket beside a bare nng echo of the same sizes, and says what the daemon adds."""

import argparse
import json
import tempfile
from pathlib import Path

import hollow
from harness import add_folder_options, find_cases, row, run, run_script, start_daemon, verdict
from timing import OUTPUTS

CASES = ("ala2-vacuum", "t4l-obc", "dhfr-pme", "hollow")
TARGET_US = 25


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("engine", choices=["gpu", "cpu"])
    add("--case", action="append", help=f"may be repeated (default: {', '.join(CASES)})")
    add("--seconds", type=float, default=0.3, help="for each measurement, in ten rounds (default: %(default)s)")
    add("--least", action="store_true", help="take the quickest round's median, for a host that is busy")
    add_folder_options(parser)
    arguments = parser.parse_args()
    cases = find_cases(arguments)
    with tempfile.TemporaryDirectory() as folder, start_daemon(arguments.build, arguments.engine) as daemon:
        if "dhfr-pme" in cases:
            cases["hollow"] = hollow.make(cases["dhfr-pme"], Path(folder))
        print(f"{json.loads(daemon.erg('status', '--json'))['device']}; mixed precision; microseconds a call")
        print("added: the socket's time less the other two. hollow: dhfr-pme's atoms with one bond")
        row("case", "output", "bytes in", "bytes out", "socket", "nng echo", "liberg", "added", "target", "")
        for name in arguments.case or CASES:
            if name not in cases:
                print(f"{name} was not found: give its parent folder with --reference")
                continue
            files = cases[name].files
            model = daemon.erg("load", files[0]).strip()
            lines = run(arguments.build / "bin/round-trip-timer", daemon.socket, *files, model, arguments.seconds)
            for output, figures in zip(OUTPUTS, map(json.loads, lines.splitlines()), strict=True):
                times = [figures[way]["least" if arguments.least else "median"] for way in ("socket", "echo", "liberg")]
                added = times[0] - times[1] - times[2]
                sizes = (f"{figures[key]:,}" for key in ("request_bytes", "reply_bytes"))
                row(
                    name,
                    output,
                    *sizes,
                    *(f"{us:,.1f}" for us in (*times, added)),
                    TARGET_US,
                    verdict(added < TARGET_US),
                )


if __name__ == "__main__":
    run_script(main)
