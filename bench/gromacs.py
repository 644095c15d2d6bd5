#!/usr/bin/env python3
"""Times GROMACS's `mdrun -rerun` on DHFR beside the CPU engine, on the same cores and with the same sums.

For each frame a rerun reads the file, searches for pairs anew, and computes the energy, the forces and the virial. It
does not integrate or constrain, and here it writes only energies. Start-up is taken out by differencing two lengths of
trajectory, and so is reading, as `gmx check` times it. ergd's figure is one call for the energy and the forces.
"""

import argparse
import gzip
import itertools
import json
import math
import os
import random
import re
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from harness import BenchError, Case, add_folder_options, find_cases, row, run, run_script, start_daemon, verdict
from timing import Bench, cores
from trajectories import ANGSTROMS_PER_NM, Frame, Point, trr

CASE = "dhfr-pme"
SPLINE_ORDER = 5
NOISE_NM = 5e-4
DISTINCT_FRAMES = 4
FEW_FRAMES = 5
AGREEMENT = 5e-4  # GROMACS adds up its pairs in single precision, which costs it 2e-4 on one thread.

Rows = list[dict[str, str]]


class System:
    """What the case's XML holds: harmonic bonds and angles, periodic torsions and PME, in a rectangular box."""

    def __init__(self, case: Case) -> None:
        self.root = ElementTree.fromstring(gzip.decompress(case.files[0].read_bytes()))
        self.pme = self.rows("Force[@type='NonbondedForce']")[0]
        self.box = [float(self.rows(vector)[0][axis]) for vector, axis in zip("ABC", "xyz", strict=True)]

    def rows(self, path: str) -> Rows:
        return [element.attrib for element in self.root.iterfind(f".//{path}")]


def atoms_of(entry: dict[str, str]) -> str:
    return " ".join(str(int(entry[key]) + 1) for key in ("p1", "p2", "p3", "p4") if key in entry)


def topology(system: System) -> Iterator[str]:
    """One molecule holds every atom. Constraints have no energy, and are left out."""
    particles, exceptions = system.rows("Force/Particles/Particle"), system.rows("Exception")
    kinds = {kind: f"t{k}" for k, kind in enumerate(sorted({(atom["sig"], atom["eps"]) for atom in particles}))}
    yield "[ defaults ]\n1 2 no\n[ atomtypes ]"
    yield from (f"{name} 1 0 A {sigma} {epsilon}" for (sigma, epsilon), name in kinds.items())
    yield "[ moleculetype ]\nall 0\n[ atoms ]"
    yield from (f"{k} {kinds[p['sig'], p['eps']]} 1 ALL X {k} {p['q']}" for k, p in enumerate(particles, 1))
    yield "[ bonds ]"
    yield from (f"{atoms_of(bond)} 1 {bond['d']} {bond['k']}" for bond in system.rows("Bond"))
    yield "[ angles ]"
    yield from (f"{atoms_of(a)} 1 {math.degrees(float(a['a']))} {a['k']}" for a in system.rows("Angle"))
    yield "[ dihedrals ]"
    for torsion in system.rows("Torsion"):
        yield f"{atoms_of(torsion)} 1 {math.degrees(float(torsion['phase']))} {torsion['k']} {torsion['periodicity']}"
    yield "[ pairs ]"
    for pair in (pair for pair in exceptions if float(pair["q"]) or float(pair["eps"])):
        yield f"{atoms_of(pair)} 2 1 {pair['q']} 1 {pair['sig']} {pair['eps']}"
    yield "[ exclusions ]"
    yield from map(atoms_of, exceptions)
    yield "[ system ]\nall\n[ molecules ]\nall 1"


def settings(system: System) -> Iterator[str]:
    """No buffer, since each frame has a search of its own, and no shift of either potential."""
    cutoff = float(system.pme["cutoff"])
    yield from (f"{name} = {cutoff}" for name in ("rlist", "rcoulomb", "rvdw"))
    yield from (f"fourier-n{axis} = {system.pme[f'n{axis}']}" for axis in "xyz")
    yield f"coulombtype = PME\npme-order = {SPLINE_ORDER}"
    yield f"ewald-rtol = {math.erfc(float(system.pme['alpha']) * cutoff)}"
    yield "verlet-buffer-tolerance = -1\nnstlist = 1\ncoulomb-modifier = None\nvdw-modifier = None\nDispCorr = Ener"
    yield "continuation = yes\ncomm-mode = None\nnstlog = 0"


def write_trr(path: Path, first: Frame, sides: Point, frames: int) -> None:
    """The first frame is exact, and the others have noise, as those of `erg bench` do."""
    noise = random.Random(0).uniform
    noisy = ([tuple(x + noise(-NOISE_NM, NOISE_NM) for x in point) for point in first] for _ in itertools.count())
    distinct = [first, *itertools.islice(noisy, DISTINCT_FRAMES - 1)]
    header, records = trr([distinct[step % DISTINCT_FRAMES] for step in range(frames)], sides)
    path.write_bytes(header + b"".join(records))


def prepare(gmx: str, case: Case, lengths: tuple[int, int]) -> None:
    """Writes topol.tpr, and a trajectory of each length, in the working folder."""
    system = System(case)
    places = [tuple(x / ANGSTROMS_PER_NM for x in place) for place in case.first_frame()[1]]
    for frames in lengths:
        write_trr(Path(f"{frames}.trr"), places, tuple(system.box), frames)
    atoms = (f"    1ALL      X    1{x:8.3f}{y:8.3f}{z:8.3f}" for x, y, z in places)
    start = ["all", str(case.atoms), *atoms, " ".join(map(str, system.box))]
    for name, lines in ("topol.top", topology(system)), ("grompp.mdp", settings(system)), ("conf.gro", start):
        Path(name).write_text("".join(f"{line}\n" for line in lines))
    run(gmx, "grompp", "-maxwarn", 1)  # for the net charge


def frame_us(command: list[object], lengths: tuple[int, int], repeats: int) -> float:
    """What one more frame adds to the least time of a command whose last argument is the trajectory."""
    least = dict.fromkeys(lengths, math.inf)
    for frames in lengths * repeats:
        start = time.perf_counter()
        run(*command, f"{frames}.trr")
        least[frames] = min(least[frames], time.perf_counter() - start)
    return 1e6 * (least[lengths[1]] - least[lengths[0]]) / (lengths[1] - lengths[0])


def from_log(pattern: str) -> str:
    found = re.search(pattern, Path("md.log").read_text())
    if not found:
        raise BenchError(f"GROMACS's log has nothing that matches {pattern}")
    return found[1]


def first_energy(gmx: str) -> float:
    found = re.search(r"Potential\s+(\S+)", run(gmx, "dump", "-e", "ener.edr").partition("time:")[2])
    if not found:
        raise BenchError("GROMACS wrote no potential energy")
    return float(found[1])


def compare(arguments: argparse.Namespace, case: Case) -> None:
    gmx, lengths = arguments.gmx, (FEW_FRAMES, FEW_FRAMES + arguments.frames)
    prepare(gmx, case, lengths)
    mdrun = [gmx, "-nobackup", "mdrun", "-nb", "cpu", "-ntmpi", 1, "-ntomp", cores(), "-rerun"]
    rerun, reading = (frame_us(command, lengths, arguments.repeats) for command in (mdrun, [gmx, "check", "-f"]))
    with start_daemon(arguments.build, "cpu") as daemon:
        device = daemon.device
        ours = json.loads(daemon.erg("eval", case.files[0], f"{FEW_FRAMES}.trr", "--frames", 0, "--json"))["total"]
        bench = Bench({}, None, arguments.frames * rerun / 1e6, 1, None)
        call = min(bench.time(daemon, case, "--forces")["p50_us"] for _ in range(arguments.repeats))
    theirs = first_energy(gmx)
    version, simd = from_log(r"GROMACS version:\s+(\S+)"), from_log(r"SIMD instructions:\s+(\S+)")
    print(f"{case.name} on {cores()} cores. ergd: {device}. GROMACS {version}: {simd}")
    row("", "GROMACS", "ergd")
    row("energy, kJ/mol", f"{theirs:.1f}", f"{ours:.1f}")
    if not math.isclose(theirs, ours, rel_tol=AGREEMENT):
        raise BenchError("the energies differ, so the times are not of the same work")
    row("us a frame", f"{rerun:.0f}")
    row("less reading", f"{rerun - reading:.0f}", f"{call:.0f}")
    row("speed-up", "", f"{(rerun - reading) / call:.2f}", verdict(call <= rerun - reading))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--gmx", default="gmx", help="GROMACS's command (default: %(default)s)")
    add("--frames", type=int, default=100, help="between the two lengths (default: %(default)s)")
    add("--repeats", type=int, default=3, help="of which the least time counts (default: %(default)s)")
    add("--cores", type=int, help="use only so many cores, for both programs")
    add_folder_options(parser)
    arguments = parser.parse_args()
    if min(arguments.frames, arguments.repeats) < 1:
        parser.error("--frames and --repeats must be at least 1")
    if arguments.cores:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.cores])
    cases = find_cases(arguments)
    if CASE not in cases:
        raise BenchError(f"{CASE} not found: give its parent folder with --reference")
    case = Case(CASE, cases[CASE].folder.resolve())
    arguments.build = arguments.build.resolve()
    if os.sep in arguments.gmx:
        arguments.gmx = Path(arguments.gmx).absolute()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        compare(arguments, case)


if __name__ == "__main__":
    run_script(main)
