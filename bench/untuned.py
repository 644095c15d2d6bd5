"""Makes systems of any number of atoms, with cutoffs, meshes and cells that no reference case has."""

import itertools
import math
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import Case

Point = Sequence[float]

ANGSTROMS_PER_NM = 10
CHAIN_SPACING_NM = 0.22  # about a protein's density
WATERS_A_NM3 = 33.4
WATER_BOND_NM, WATER_ANGLE = 0.1, 1.91
# Unlike a liquid's, these molecules are turned at random, and their energy is near 0. That would send every frame to
# double precision. Bending each by this many radians gives the energy a liquid's size.
STRAIN = 0.5
JITTER_NM = 0.03
NO_CUTOFF, REACTION_FIELD, PME = 0, 2, 4
# The attributes of a NonbondedForce that are the same in all.
FIXED = (
    'dispersionCorrection="1" exceptionsUsePeriodic="0" includeDirectSpace="1" ljAlpha="0" ljnx="0" ljny="0" ljnz="0" '
    'recipForceGroup="-1" switchingDistance="-1" useSwitchingFunction="0" ewaldTolerance=".0005"'
)


@dataclass(frozen=True)
class Family:
    """With a cutoff it is a flexible water and up to two ions, and otherwise one folded chain."""

    method: int = NO_CUTOFF
    born: bool = False
    cutoff_nm: float = 1
    cell: tuple[Point, ...] = ((1, 0, 0), (0, 1, 0), (0, 0, 1))  # to any scale
    mesh_nm: float = 0  # the widest spacing; with none, the tolerance decides

    @property
    def all_pairs(self) -> bool:
        return self.method == NO_CUTOFF


FAMILIES = {
    "vacuum": Family(),
    "gb": Family(born=True),
    "rf": Family(REACTION_FIELD, cutoff_nm=1.15, cell=((1.2, 0, 0), (0, 1, 0), (0, 0, 1.1))),
    "pme": Family(PME, cutoff_nm=0.85, cell=((1, 0, 0), (0, 1.15, 0), (0, 0, 1.6))),
    "pme-triclinic": Family(PME, cutoff_nm=1.05, cell=((1.2, 0, 0), (0.3, 1.1, 0), (-0.4, 0.35, 1)), mesh_nm=0.125),
}


@dataclass(frozen=True)
class MadeCase(Case):
    count: int

    @property
    def files(self) -> tuple[Path, Path]:
        return self.folder / "system.xml", self.folder / "frames.xyz"

    @property
    def atoms(self) -> int:
        return self.count


def listed(name: str, items: Iterable[str]) -> str:
    return f"<{name}>\n{''.join(items)}</{name}>\n"


def force(kind: str, attributes: str, version: int, *lists: str) -> str:
    return (
        f'<Force forceGroup="0" name="{kind}" type="{kind}" {attributes} version="{version}">{"".join(lists)}</Force>'
    )


def bonded(kind: str, row: str, values: str, rows: Iterable[Sequence[int]], width: int) -> str:
    template = f"<{row} {values} " + " ".join(f'p{k + 1}="{{}}"' for k in range(width)) + "/>\n"
    return force(kind, 'usesPeriodic="0"', 2, listed(f"{row}s", itertools.starmap(template.format, rows)))


def nonbonded(family: Family, box: list[Point], particles: Iterable[str], exceptions: Iterable[str]) -> str:
    mesh = [smooth(math.hypot(*vector) / family.mesh_nm) if family.mesh_nm else 0 for vector in box]
    alpha = 2.63 / family.cutoff_nm if family.mesh_nm else 0
    settings = f'alpha="{alpha}" cutoff="{family.cutoff_nm}" method="{family.method}" nx="{mesh[0]}" ny="{mesh[1]}" '
    settings += f'nz="{mesh[2]}" rfDielectric="{1 if family.born else 62}" {FIXED}'
    lists = listed("Particles", particles), listed("Exceptions", exceptions)
    return force("NonbondedForce", settings, 4, "<GlobalParameters/><ParticleOffsets/><ExceptionOffsets/>", *lists)


def smooth(least: float) -> int:
    """The next number with no prime factor above 7."""
    return next(size for size in itertools.count(math.ceil(least)) if pow(2 * 3 * 5 * 7, size, size) == 0)


def exception(i: int, j: int, charges: float = 0, epsilon: float = 0) -> str:
    return f'<Exception eps="{epsilon}" p1="{i}" p2="{j}" q="{charges}" sig=".18"/>\n'


def chain(family: Family, atoms: int, box: list[Point], chance: random.Random) -> tuple[list[Point], str]:
    """It winds to and fro through a cube."""
    side = math.ceil(atoms ** (1 / 3))
    places: list[Point] = []
    for atom in range(atoms):
        line, x = divmod(atom, side)
        z, y = divmod(line, side)
        site = side - 1 - x if line % 2 else x, side - 1 - y if z % 2 else y, z
        places.append([CHAIN_SPACING_NM * k + chance.uniform(-JITTER_NM, JITTER_NM) for k in site])
    charges = [round(chance.uniform(-0.4, 0.4), 3) for _ in places]
    runs = {width: [range(first, first + width) for first in range(atoms - width + 1)] for width in (2, 3, 4)}
    particles = (f'<Particle eps=".{3 + k % 5}" q="{q}" sig=".{16 + k % 7}"/>\n' for k, q in enumerate(charges))
    exceptions = [exception(run[0], run[-1]) for run in runs[2] + runs[3]]
    exceptions += [exception(i, j, charges[i] * charges[j] / 1.2, 0.2) for i, _, _, j in runs[4]]
    forces = bonded("HarmonicBondForce", "Bond", f'd="{CHAIN_SPACING_NM}" k="20000"', runs[2], 2)
    forces += bonded("HarmonicAngleForce", "Angle", 'a="2.6" k="50"', runs[3], 3)
    forces += bonded("PeriodicTorsionForce", "Torsion", 'k="2" periodicity="3" phase="0"', runs[4], 4)
    forces += nonbonded(family, box, particles, exceptions)
    if family.born:
        settings = 'cutoff="1" method="0" soluteDielectric="1" solventDielectric="78.5" surfaceAreaEnergy="2.25936"'
        radii = (f'<Particle q="{q}" r=".{12 + k % 6}" scale=".8"/>\n' for k, q in enumerate(charges))
        forces += force("GBSAOBCForce", settings, 2, listed("Particles", radii))
    return places, forces


def water_at(oxygen: Point, chance: random.Random) -> list[Point]:
    """Its plane is upright, and it is turned at random about that."""
    turn, tilt = chance.uniform(0, math.tau), chance.uniform(0, math.tau)
    arms = (
        (math.cos(t) * math.cos(turn), math.cos(t) * math.sin(turn), math.sin(t)) for t in (tilt, tilt + WATER_ANGLE)
    )
    return [oxygen, *([x + WATER_BOND_NM * step for x, step in zip(oxygen, arm, strict=True)] for arm in arms)]


def fluid(family: Family, atoms: int, box: list[Point], chance: random.Random) -> tuple[list[Point], str]:
    """Molecules take the sites of a lattice in no order, as they would after diffusing."""
    waters, ions = divmod(atoms, 3)
    spacing = (math.prod(box[k][k] for k in range(3)) / (waters + ions)) ** (1 / 3)
    counts = [math.ceil(box[k][k] / spacing) for k in range(3)]
    steps = [[x / count for x in vector] for vector, count in zip(box, counts, strict=True)]
    places: list[Point] = []
    for i, j, k in chance.sample(list(itertools.product(*map(range, counts))), waters + ions):
        site = [i * a + j * b + k * c + chance.uniform(-JITTER_NM, JITTER_NM) for a, b, c in zip(*steps, strict=True)]
        places += water_at(site, chance) if len(places) < 3 * waters else [site]
    water = '<Particle eps=".65" q="-.82" sig=".3166"/>\n' + '<Particle eps="0" q=".41" sig="1"/>\n' * 2
    salt = '<Particle eps=".37" q="1" sig=".24"/>\n', '<Particle eps=".15" q="-1" sig=".4"/>\n'
    oxygens = range(0, 3 * waters, 3)
    exceptions = (exception(o + i, o + j) for o in oxygens for i, j in ((0, 1), (0, 2), (1, 2)))
    bonds, angles = ((o, o + h) for o in oxygens for h in (1, 2)), ((o + 1, o, o + 2) for o in oxygens)
    forces = bonded("HarmonicBondForce", "Bond", f'd="{WATER_BOND_NM}" k="440000"', bonds, 2)
    forces += bonded("HarmonicAngleForce", "Angle", f'a="{WATER_ANGLE - STRAIN}" k="320"', angles, 3)
    return places, forces + nonbonded(family, box, [water * waters, *salt[:ions]], exceptions)


def make(case: MadeCase) -> None:
    """Writes its files, unless they are there. A fluid has water's density, if its box then holds the cutoff."""
    if case.files[1].exists():
        return
    case.folder.mkdir(parents=True, exist_ok=True)
    family, atoms = FAMILIES[case.name], case.atoms
    heights = [family.cell[k][k] for k in range(3)]
    scale = max((atoms / 3 / WATERS_A_NM3 / math.prod(heights)) ** (1 / 3), 2.05 * family.cutoff_nm / min(heights))
    box: list[Point] = [[round(scale * x, 5) for x in vector] for vector in family.cell]
    places, forces = (chain if family.all_pairs else fluid)(family, atoms, box, random.Random(atoms))
    vectors = (f'<{axis} x="{x}" y="{y}" z="{z}"/>' for axis, (x, y, z) in zip("ABC", box, strict=True))
    case.files[0].write_text(
        '<?xml version="1.0" ?>\n<System openmmVersion="8.6.1" type="System" version="1">\n'
        + listed("PeriodicBoxVectors", vectors)
        + listed("Particles", ['<Particle mass="12.011"/>\n' * atoms])
        + f"<Constraints/><Forces>{forces}</Forces></System>\n"
    )
    lattice = " ".join(f"{ANGSTROMS_PER_NM * x:.4f}" for vector in box for x in vector)
    rows = (
        f"C {ANGSTROMS_PER_NM * x:.4f} {ANGSTROMS_PER_NM * y:.4f} {ANGSTROMS_PER_NM * z:.4f}\n" for x, y, z in places
    )
    unfinished = case.folder / "unfinished"
    unfinished.write_text(f'{atoms}\nLattice="{lattice}"\n{"".join(rows)}')
    unfinished.rename(case.files[1])
