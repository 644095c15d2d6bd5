#!/usr/bin/env python3
"""Times lists of contacts that are read in place, and says whether the target for them is met."""

import argparse
import json

from harness import add_folder_options, find_cases, row, run, run_script, start_daemon, verdict

# A distance in nm. With ":read" the caller also adds up every distance, with ":energies" it asks for those too,
# and with ":count" it only counts.
JOBS = {
    "dhfr-pme": ["0.4", "0.4:read", "0.4:energies", "0.4:count", "0.25", "0.9"],
    "t4l-obc": ["0.4"],
    "ala2-vacuum": ["0.4"],
}
GPU_TARGETS = {("dhfr-pme", "0.4"): 300}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=["gpu", "cpu"])
    parser.add_argument("--seconds", type=float, default=0.15, help="for each measurement (default: %(default)s)")
    add_folder_options(parser)
    arguments = parser.parse_args()
    cases = find_cases(arguments)
    targets = GPU_TARGETS if arguments.engine == "gpu" else {}
    with start_daemon(arguments.build, arguments.engine) as daemon:
        print(f"{daemon.device}; mixed precision; microseconds a call")
        row("case", "nm", "pairs", "p50", "p99", "target", "")
        for name, jobs in JOBS.items():
            if name not in cases:
                print(f"{name} was not found: give its parent folder with --reference")
                continue
            timer = arguments.build / "bin/contacts-timer"
            lines = run(timer, daemon.socket, *cases[name].files, arguments.seconds, *jobs).splitlines()
            for job, figures in zip(jobs, map(json.loads, lines), strict=True):
                target = targets.get((name, job))
                judged = [target, verdict(figures["p50_us"] <= target)] if target else []
                row(
                    name,
                    job,
                    f"{figures['pairs']:,}",
                    *(f"{figures[key]:,.1f}" for key in ("p50_us", "p99_us")),
                    *judged,
                )


if __name__ == "__main__":
    run_script(main)
