#!/usr/bin/env python3
"""Times one call against the number of atoms, beside OpenMM, on systems that nobody tuned to. Flags any step."""

import argparse
import itertools
import json
import math
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import (
    BenchError,
    Case,
    Daemon,
    add_folder_options,
    peer_environment,
    row,
    run,
    run_script,
    start_daemon,
    verdict,
)
from timing import OUTPUTS, rival_platforms
from untuned import FAMILIES, make

Figure = dict[str, Any]

PRECISIONS = ("mixed", "double")
SPEED_UPS = {("gpu", "mixed"): 3, ("gpu", "double"): 2, ("cpu", "mixed"): 3}
MOST_SMALL_ATOMS = 3000  # Above it, all pairs on the GPU need only be level.
FEWEST_ATOMS = 4
STEP = 1.3  # how far off the trend on both sides a stretch of the curve may be
QUICK = {"max_atoms": 2000, "per_decade": 2, "seconds": 0.02}


def choose_sizes(arguments: argparse.Namespace) -> list[int]:
    """Evenly spaced on a logarithmic scale, and odd."""
    span = arguments.max_atoms / arguments.min_atoms
    steps = max(round(arguments.per_decade * math.log10(span)), 1)
    return sorted(
        set(arguments.atoms or (round(arguments.min_atoms * span ** (k / steps)) | 1 for k in range(steps + 1)))
    )


def time_ergd(arguments: argparse.Namespace, daemon: Daemon, case: Case, *options: str) -> float:
    command = "bench", *case.files, "--json", "--seconds", arguments.seconds, *options
    return min(float(json.loads(daemon.erg(*command))["p50_us"]) for _ in range(arguments.repeats))


def time_openmm(arguments: argparse.Namespace, daemon: Daemon, case: Case, precision: str) -> dict[str, float]:
    """Its best platform's time for each output. Its CPU platform has no double precision."""
    if arguments.no_peer or (daemon.engine, precision) not in SPEED_UPS:
        return {}
    daemon.await_idle()
    timer = arguments.peer / "openmm-timer", arguments.peer / "lib/plugins", *case.files, arguments.seconds
    platforms = (
        [word.replace("mixed", precision) for word in words] for words in rival_platforms(daemon.engine, case).values()
    )
    runs = [json.loads(run(*timer, *words, env=peer_environment())) for words in platforms]
    return {output: min(figures[output]["p50_us"] for figures in runs) for output in OUTPUTS}


def measure_case(arguments: argparse.Namespace, daemon: Daemon, case: Case) -> Iterator[Figure]:
    for precision in arguments.precision or PRECISIONS:
        theirs = time_openmm(arguments, daemon, case, precision)
        for output, options in OUTPUTS.items():
            ours = time_ergd(arguments, daemon, case, "--precision", precision, *options)
            names = {"family": case.name, "precision": precision, "output": output, "atoms": case.atoms}
            yield {**names, "ergd_us": ours, "openmm_us": theirs.get(output)}


def measure(arguments: argparse.Namespace, daemon: Daemon) -> Iterator[Figure]:
    """The smallest first, so that running out of time costs only the largest."""
    deadline = time.monotonic() + arguments.minutes * 60
    families = list(dict.fromkeys(arguments.family or FAMILIES))
    for atoms in choose_sizes(arguments):
        for name in families.copy():
            if FAMILIES[name].all_pairs and atoms > arguments.max_all_pairs:
                continue
            if time.monotonic() > deadline:
                print(f"out of time at {atoms:,} atoms")
                return
            with tempfile.TemporaryDirectory() as folder:
                case = make(name, atoms, Path(folder))
                figures = list(measure_case(arguments, daemon, case))
            yield from figures
            if (
                max(max(figure["ergd_us"], figure["openmm_us"] or 0) for figure in figures)
                > 1e6 * arguments.longest_call
            ):
                print(f"{name} ends here: a call took over {arguments.longest_call} s")
                families.remove(name)


def print_figure(engine: str, figure: Figure) -> None:
    judged = []
    if figure["openmm_us"]:
        large = engine == "gpu" and FAMILIES[figure["family"]].all_pairs and figure["atoms"] > MOST_SMALL_ATOMS
        ratio, target = figure["openmm_us"] / figure["ergd_us"], 1 if large else SPEED_UPS[engine, figure["precision"]]
        judged = [f"{figure['openmm_us']:,.1f}", f"{ratio:.1f}", target, verdict(ratio >= target)]
    row(
        figure["family"],
        f"{figure['atoms']:,}",
        figure["precision"],
        figure["output"],
        f"{figure['ergd_us']:,.1f}",
        *judged,
    )


def gather_curves(figures: list[Figure]) -> dict[tuple[str, str, str], list[Figure]]:
    """Of two figures for one size, the later counts."""
    curves: dict[tuple[str, str, str], dict[int, Figure]] = {}
    for figure in figures:
        curves.setdefault((figure["family"], figure["precision"], figure["output"]), {})[figure["atoms"]] = figure
    return {key: [points[atoms] for atoms in sorted(points)] for key, points in curves.items()}


def find_steps(curve: list[Figure], steepest: float) -> Iterator[tuple[Figure, Figure]]:
    """Stretches that fall, or rise by much more than the slopes beside them explain. Past its ends a curve is taken to
    be flat on the left, and on the right to rise as atoms to the power `steepest`."""
    stretches = list(itertools.pairwise(curve))
    rises = [math.log(b["ergd_us"] / a["ergd_us"]) for a, b in stretches]
    runs = [math.log(b["atoms"] / a["atoms"]) for a, b in stretches]
    slopes = [0, *(rise / along for rise, along in zip(rises, runs, strict=True)), steepest]
    for k, stretch in enumerate(stretches):
        if rises[k] - runs[k] * max(slopes[k], slopes[k + 2], 0) > math.log(STEP) or rises[k] < -math.log(STEP) / 2:
            yield stretch


def print_steps(curves: dict[tuple[str, str, str], list[Figure]]) -> None:
    steps = [
        (key, *ends) for key, curve in curves.items() for ends in find_steps(curve, 1 + FAMILIES[key[0]].all_pairs)
    ]
    for key, *ends in steps:
        print(
            f"STEP in {', '.join(key)}:",
            " to ".join(f"{end['ergd_us']:,.1f} µs at {end['atoms']:,} atoms" for end in ends),
        )
    print(f"steps in {len(curves)} curves: {len(steps)}")


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("engine", choices=["gpu", "cpu"])
    add("--family", action="append", choices=FAMILIES, help="only this one; may be repeated")
    add("--precision", action="append", choices=PRECISIONS, help="only this one")
    add("--min-atoms", type=int, default=20, help="the smallest size")
    add("--max-atoms", type=int, default=1_000_000, help="the largest")
    add("--max-all-pairs", type=int, default=50_000, help="the largest with no cutoff")
    add("--per-decade", type=float, default=3, help="sizes for each factor of ten")
    add("--atoms", type=int, nargs="+", help="these sizes instead")
    add("--seconds", type=float, default=0.1, help="for each measurement")
    add("--repeats", type=int, default=1, help="of ergd's measurements, of which the least counts")
    add("--minutes", type=float, default=math.inf, help="after which no further system is begun")
    add("--longest-call", type=float, default=0.3, help="in seconds: a family ends at the first size with a longer one")
    add("--quick", action="store_true", help="other defaults, for a run of seconds")
    add("--no-peer", action="store_true", help="leave OpenMM out")
    add("--peer", type=Path, help="its timer's folder, if that is not peer/ in the build")
    add("--json", type=Path, help="write the figures here, as they come")
    add("--read", type=Path, nargs="+", help="take the figures from such files, and measure nothing")
    add("--plot", type=Path, help="draw them in this picture; needs matplotlib")
    add_folder_options(parser)
    if parser.parse_args().quick:
        parser.set_defaults(**QUICK)
    arguments = parser.parse_args()
    if min(arguments.atoms or [arguments.min_atoms]) < FEWEST_ATOMS or arguments.max_atoms < arguments.min_atoms:
        parser.error(f"sizes must rise from at least {FEWEST_ATOMS} atoms")
    arguments.peer = arguments.peer or arguments.build / "peer"
    return arguments


def take_figures(arguments: argparse.Namespace) -> Figure:
    if not arguments.no_peer and not arguments.peer.is_dir():
        raise BenchError(f"{arguments.peer} is missing: run `make bench-peer OPENMM=path`, or pass --no-peer")
    with start_daemon(arguments.build, arguments.engine, evict_unused_after_s=2) as daemon:
        record = {
            "engine": daemon.engine,
            "device": json.loads(daemon.erg("status", "--json"))["device"],
            "figures": [],
        }
        for figure in measure(arguments, daemon):
            print_figure(daemon.engine, figure)
            record["figures"].append(figure)
            if arguments.json:
                arguments.json.write_text(json.dumps(record, indent=1) + "\n")
    return record


def read_figures(arguments: argparse.Namespace) -> Figure:
    records = [json.loads(path.read_text()) for path in arguments.read]
    if any(record["engine"] != arguments.engine for record in records):
        raise BenchError(f"not all of those figures are the {arguments.engine} engine's")
    figures = [figure for record in records for figure in record["figures"]]
    for figure in figures:
        print_figure(arguments.engine, figure)
    return {"device": ", ".join(dict.fromkeys(record["device"] for record in records)), "figures": figures}


def main() -> None:
    arguments = read_arguments()
    row("family", "atoms", "precision", "output", "ergd µs", "OpenMM µs", "speed-up", "target", "")
    record = read_figures(arguments) if arguments.read else take_figures(arguments)
    curves = gather_curves(record["figures"])
    print(record["device"])
    print_steps(curves)
    if arguments.plot and curves:
        from sizes_plot import plot  # Only this needs more than the standard library.

        plot(curves, record["device"], arguments.plot)


if __name__ == "__main__":
    run_script(main)
