#!/usr/bin/env python3
"""Prints the tables of docs/validation.md: ergd's errors against OpenMM, sander and NIST, on one engine."""

import argparse
import gzip
import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from harness import Case, Daemon, add_folder_options, find_cases, run_script, start_daemon

PRECISIONS = ("mixed", "double")
KJ_PER_KCAL = 4.184
SANDER_OVER_OPENMM_COULOMB = 138.930648 / 138.93545764438198
ELECTROSTATIC_TERMS = ("coulomb", "coulomb14", "gb")
AMBER_FLAGS = {
    "nonbondedCutoff": "--cutoff",
    "switchDistance": "--switch",
    "implicitSolvent": "--implicit",
    "implicitSolventSaltConc": "--salt",
}
Row = list[object]


@dataclass(frozen=True)
class Evaluator:
    daemon: Daemon

    def frames(self, precision: str, *arguments: object) -> list[Any]:
        lines = self.daemon.erg("eval", *arguments, "--json", "--precision", precision).splitlines()
        return [json.loads(line) for line in lines]

    def system(self, precision: str, case: Case) -> list[Any]:
        """Every frame with its forces, at its own values of the global parameters."""
        settings = [
            tuple(f"{name}={value}" for name, value in frame.get("parameters", {}).items())
            for frame in case.expected["frames"]
        ]
        runs = {
            words: self.frames(precision, *case.files, "--forces", *(x for word in words for x in ("--set", word)))
            for words in set(settings)
        }
        return [runs[words][frame] for frame, words in enumerate(settings)]

    def topology(self, precision: str, case: Case, pme: Any) -> Any:
        """Frame 0 from the Amber files, with the options that made the System."""
        options = case.expected["amber"]["options"]
        method = options["nonbondedMethod"].lower()
        words = ["--method", "cutoff" if method.endswith("periodic") else method]
        for key in AMBER_FLAGS.keys() & options.keys():
            words += [AMBER_FLAGS[key], str(options[key]).lower()]
        if pme:
            words += ["--pme", ",".join(map(str, [pme["alpha"], *pme["grid"]]))]
        return self.frames(precision, case.folder / "system.prmtop.gz", case.folder / "frame0.rst7.gz", *words)[0]


def print_table(title: str, head: list[str], rows: Iterable[Row]) -> None:
    print(f"\n## {title}\n\n| {' | '.join(head)} |\n|---|{'--:|' * (len(head) - 1)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def brief(error: float) -> str:
    return f"{error:.1e}".replace("e-0", "e-").replace("e+00", "") if error else "0"


def energy_error(case: Case, precision: str, totals: list[float], expected: list[Any]) -> str:
    """The largest error of any frame, in kJ/mol, and the largest share of the stated tolerance."""
    errors, shares = [], []
    for total, frame in zip(totals, expected, strict=True):
        size = sum(map(abs, frame["terms"].values()))
        tolerance = 5e-6 * size + 1e-4 * math.sqrt(case.atoms) if precision == "mixed" else 1e-8 * size + 1e-6
        errors.append(abs(total - frame["total"]))
        shares.append(errors[-1] / tolerance)
    return f"{brief(max(errors))} ({max(shares):.0%})"


def force_error(case: Case, forces: list[list[float]]) -> float:
    want = list(map(float, gzip.decompress((case.folder / "forces.txt.gz").read_bytes()).split()))
    return math.dist([component for force in forces for component in force], want) / math.hypot(*want)


def system_rows(erg: Evaluator, cases: list[Case]) -> Iterator[Row]:
    for case in cases:
        row: Row = [f"`{case.name}`", f"{case.atoms:,}"]
        for precision in PRECISIONS:
            frames = erg.system(precision, case)
            row.append(energy_error(case, precision, [frame["total"] for frame in frames], case.expected["frames"]))
            row.append(brief(force_error(case, frames[0]["forces"])))
        yield row


def topology_rows(erg: Evaluator, cases: list[Case]) -> Iterator[Row]:
    for case in cases:
        if amber := case.expected.get("amber"):
            totals = {precision: erg.topology(precision, case, amber.get("pme"))["total"] for precision in PRECISIONS}
            errors = [energy_error(case, key, [total], [amber["unconstrained"]]) for key, total in totals.items()]
            yield [f"`{case.name}`", *errors]


def sander_mesh(case: Case) -> Any:
    """sander takes no side with a factor of 7, so its input may name another mesh than the System's."""
    pme, text = case.expected["amber"].get("pme"), case.expected["sander"]["mdin"]
    return pme and {**pme, "grid": [text.split(f"nfft{side}=")[1].split(",")[0] for side in (1, 2, 3)]}


def sander_rows(erg: Evaluator, cases: list[Case]) -> Iterator[Row]:
    for case in cases:
        if sander := case.expected.get("sander"):
            theirs = sander["total"] * KJ_PER_KCAL
            row: Row = [f"`{case.name}`", f"{theirs:,.3f}"]
            for precision in PRECISIONS:
                frame = erg.topology(precision, case, sander_mesh(case))
                gap = frame["total"] - frame["terms"].get("surface", 0) - theirs
                electrostatic = sum(frame["terms"].get(term, 0) for term in ELECTROSTATIC_TERMS)
                row += [f"{gap:.4f}", f"{gap + electrostatic * (SANDER_OVER_OPENMM_COULOMB - 1):.4f}"]
            yield row


def nist_rows(erg: Evaluator, cases: list[Case]) -> Iterator[Row]:
    for case in cases:
        if published := case.expected.get("published"):
            frames = [erg.frames(precision, *case.files, "--virial")[0] for precision in PRECISIONS]
            values = [published["value_kj_mol"], *(frame["total"] for frame in frames)]
            yield [f"`{case.name}`", "energy", *(f"{value:,.4f}" for value in values)]
            if "virial" in published["terms"]:
                traces = [sum(f["virial"][k][k] - f["terms"]["dispersion"] for k in range(3)) for f in frames]
                yield [f"`{case.name}`", "virial", published["terms"]["virial"], *(f"{x:.4f}" for x in traces)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=("cpu", "gpu"))
    add_folder_options(parser)
    arguments = parser.parse_args()
    cases = [case for _, case in sorted(find_cases(arguments).items())]
    with start_daemon(arguments.build, arguments.engine) as daemon:
        erg = Evaluator(daemon)
        print(daemon.device)
        columns = [f"{what}, {precision}" for precision in PRECISIONS for what in ("Energy", "Forces")]
        print_table("OpenMM, from a System", ["Case", "Atoms", *columns], system_rows(erg, cases))
        print_table("OpenMM, from a prmtop", ["Case", *columns[::2]], topology_rows(erg, cases))
        gaps = [f"{what}, {precision}" for precision in PRECISIONS for what in ("Gap", "Rescaled")]
        print_table("sander", ["Case", "sander", *gaps], sander_rows(erg, cases))
        print_table("NIST", ["Case", "Of", "Published", "Mixed", "Double"], nist_rows(erg, cases))


if __name__ == "__main__":
    run_script(main)
