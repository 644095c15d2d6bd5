#!/usr/bin/env python3
"""Times one call against the number of atoms, beside OpenMM, on systems that nobody tuned to. Flags any step."""

import argparse
import dataclasses
import itertools
import json
import math
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from harness import BenchError, add_folder_options, failing_alone, row, run_script, start_daemon, verdict
from timers import ready_timers
from timing import OUTPUTS, SPEED_UPS, Bench, cores, find_peer
from untuned import FAMILIES, MadeCase, make

Figure = dict[str, Any]
Job = tuple[list[Figure], list[object]]  # the figures that a timer fills in, and its command

PRECISIONS = ("mixed", "double")
MOST_SMALL_ATOMS = 3000  # Above it, all pairs on the GPU need only be level.
FEWEST_ATOMS = 4
STEP = 1.3  # how far off the trend on both sides a stretch of the curve may be
QUICK = {"max_atoms": 2000, "per_decade": 2, "seconds": 0.02}
CPU = {"max_atoms": 100_000, "max_all_pairs": 5000}


def choose_sizes(arguments: argparse.Namespace) -> list[int]:
    """Evenly spaced on a logarithmic scale, and odd."""
    span = arguments.max_atoms / arguments.min_atoms
    steps = max(round(arguments.per_decade * math.log10(span)), 1)
    return sorted(
        set(arguments.atoms or (round(arguments.min_atoms * span ** (k / steps)) | 1 for k in range(steps + 1)))
    )


def make_cases(arguments: argparse.Namespace, folder: Path) -> list[MadeCase]:
    """From the smallest up."""
    cases = [
        MadeCase(name, folder / f"{name}-{atoms}", atoms)
        for atoms in choose_sizes(arguments)
        for name in dict.fromkeys(arguments.family or FAMILIES)
        if atoms <= arguments.max_all_pairs or not FAMILIES[name].all_pairs
    ]
    with ProcessPoolExecutor(cores()) as pool:
        list(pool.map(make, reversed(cases)))
    return cases


@dataclasses.dataclass
class Record:
    """What --json holds. OpenMM's time is its best platform's."""

    engine: str
    device: str = ""
    figures: list[Figure] = dataclasses.field(default_factory=list)

    def note(self, figure: Figure, key: str, microseconds: float, path: Path | None) -> None:
        figure[key] = min(figure[key] or math.inf, microseconds)
        if path:
            path.write_text(json.dumps(dataclasses.asdict(self)) + "\n")


def run_jobs(arguments: argparse.Namespace, record: Record, key: str, jobs: list[Job]) -> None:
    """Starting takes far longer than measuring. So a wave of timers starts together, and then they take turns."""
    per_wave = math.ceil(len(jobs) / math.ceil(len(jobs) / arguments.wave)) if jobs else 1
    for first in range(0, len(jobs), per_wave):
        wave = jobs[first : first + per_wave]
        with ready_timers([command for _, command in wave], arguments.patience) as timers:
            for (figures, _), timer in zip(wave, timers, strict=True):
                with failing_alone("{family} {atoms} {precision}".format(**figures[0])):
                    timer.go()
                    found = timer.figures()
                    for figure in figures:
                        record.note(figure, key, found.get(figure["output"], found)["p50_us"], arguments.json)


def measure(arguments: argparse.Namespace, cases: list[MadeCase]) -> Record:
    """All of ergd's times come first, and OpenMM's once the daemon has gone."""
    bench, record = Bench({}, None, arguments.seconds, 1, find_peer(arguments)), Record(arguments.engine)
    ours: list[Job] = []
    theirs: list[Job] = []
    with start_daemon(arguments.build, arguments.engine, evict_unused_after_s=2) as daemon:
        record.device = daemon.device
        for case, precision in itertools.product(cases, arguments.precision or PRECISIONS):
            names = {"family": case.name, "precision": precision, "atoms": case.atoms}
            figures = [{**names, "output": output, "ergd_us": None, "openmm_us": None} for output in OUTPUTS]
            record.figures += figures
            for figure, options in zip(figures, OUTPUTS.values(), strict=True):
                ours.append(([figure], bench.ergd_timer(daemon, case, "--hold", "--precision", precision, *options)))
            timers = bench.openmm_timers(daemon.engine, case, case.folder, "--hold", precision=precision)
            theirs += [(figures, command) for command in timers.values()]
        run_jobs(arguments, record, "ergd_us", ours)
    run_jobs(arguments, record, "openmm_us", theirs)
    return record


def print_figure(engine: str, figure: Figure) -> None:
    if not figure["ergd_us"]:
        return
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
    for figure in filter(lambda figure: figure["ergd_us"], figures):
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
    add("--max-atoms", type=int, default=1_000_000, help=f"the largest; on the CPU {CPU['max_atoms']}")
    add("--max-all-pairs", type=int, default=50_000, help=f"with no cutoff; on the CPU {CPU['max_all_pairs']}")
    add("--per-decade", type=float, default=3, help="sizes for each factor of ten")
    add("--atoms", type=int, nargs="+", help="these sizes instead")
    add("--seconds", type=float, default=0.1, help="for each measurement")
    add("--wave", type=int, default=60, help="the most timers, each with its memory, that live at once")
    add("--patience", type=float, default=300, help="seconds for a wave to start, after which the late are left out")
    add("--quick", action="store_true", help="other defaults, for a run of seconds")
    add("--no-peer", action="store_true", help="leave OpenMM out")
    add("--systems", type=Path, help="keep the systems in this folder, and use those that are there")
    add("--make-only", action="store_true", help="only make them")
    add("--json", type=Path, help="write the figures here, as they come; sizes_plot.py draws them")
    add("--read", type=Path, nargs="+", help="take the figures from such files, and measure nothing")
    add_folder_options(parser)
    if parser.parse_args().engine == "cpu":
        parser.set_defaults(**CPU)
    if parser.parse_args().quick:
        parser.set_defaults(**QUICK)
    arguments = parser.parse_args()
    if min(arguments.atoms or [arguments.min_atoms]) < FEWEST_ATOMS or arguments.max_atoms < arguments.min_atoms:
        parser.error(f"sizes must rise from at least {FEWEST_ATOMS} atoms")
    if arguments.wave < 1 or (arguments.make_only and not arguments.systems):
        parser.error("--wave must be at least 1, and --make-only needs --systems")
    return arguments


def read_figures(arguments: argparse.Namespace) -> Record:
    records = [json.loads(path.read_text()) for path in arguments.read]
    if any(record["engine"] != arguments.engine for record in records):
        raise BenchError(f"not all of those figures are the {arguments.engine} engine's")
    figures = [figure for record in records for figure in record["figures"]]
    return Record(arguments.engine, ", ".join(dict.fromkeys(record["device"] for record in records)), figures)


def main() -> None:
    arguments = read_arguments()
    with tempfile.TemporaryDirectory() as folder:
        cases = [] if arguments.read else make_cases(arguments, arguments.systems or Path(folder))
        if arguments.make_only:
            return
        record = read_figures(arguments) if arguments.read else measure(arguments, cases)
    row("family", "atoms", "precision", "output", "ergd µs", "OpenMM µs", "speed-up", "target", "")
    for figure in record.figures:
        print_figure(arguments.engine, figure)
    print(record.device)
    print_steps(gather_curves(record.figures))


if __name__ == "__main__":
    run_script(main)
