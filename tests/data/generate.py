"""Makes the cases in this folder that were written for ergd. Needs OpenMM: `python generate.py`."""

import gzip
import itertools
import json
import math
import random
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import openmm as mm
from openmm import app, unit

HERE = Path(__file__).parent
FRAMES = 3
Vector = tuple[float, ...]
Vectors = list[Vector]


@dataclass
class Case:
    """A System with one set of positions and a box, in nm. The frames are variations on these."""

    description: str
    system: Any
    positions: Vectors
    box: Vectors
    platforms_agree: bool = True


def add(a: Vector, b: Vector, times: float = 1.0) -> Vector:
    return tuple(x + times * y for x, y in zip(a, b, strict=True))


def dot(a: Vector, b: Vector) -> float:
    return sum(x * y for x, y in zip(a, b, strict=True))


def cuboid(x: float, y: float, z: float) -> Vectors:
    return [(x, 0, 0), (0, y, 0), (0, 0, z)]


def lattice(box: Vectors, side: int) -> Vectors:
    """Points that fill a box which is centred on the origin."""
    steps = [(n + 0.5) / side - 0.5 for n in range(side)]
    columns = list(zip(*box, strict=True))
    return [tuple(dot(point, column) for column in columns) for point in itertools.product(steps, repeat=3)]


def force_of(system: Any, kind: type) -> Any:
    return next(force for force in system.getForces() if isinstance(force, kind))


def unpacked(name: str, file: str) -> str:
    return gzip.decompress((HERE / name / file).read_bytes()).decode()


def centred_positions(name: str) -> Vectors:
    lines = unpacked(name, "frames.xyz.gz").splitlines()
    positions = [tuple(float(word) / 10 for word in line.split()[1:4]) for line in lines[2 : 2 + int(lines[0])]]
    total = tuple(map(sum, zip(*positions, strict=True)))
    return [add(position, total, -1 / len(positions)) for position in positions]


def periodic_peptide(name: str, cutoff: float) -> tuple[Any, Vectors]:
    """Alanine dipeptide from another case, centred on the origin, with periodic pair forces."""
    system = mm.XmlSerializer.deserialize(unpacked(name, "system.xml.gz"))
    for force in system.getForces():
        if isinstance(force, mm.NonbondedForce | mm.GBSAOBCForce):
            force.setNonbondedMethod(force.CutoffPeriodic)
            force.setCutoffDistance(cutoff)
    return system, centred_positions(name)


def add_water(system: Any, oxygen: Vector, rng: random.Random) -> Vectors:
    """Flexible TIP3P."""
    pairs = force_of(system, mm.NonbondedForce)
    o, h1, h2 = (system.addParticle(mass) for mass in (15.999, 1.008, 1.008))
    pairs.addParticle(-0.834, 0.315075, 0.635968)
    for h in (h1, h2):
        pairs.addParticle(0.417, 1, 0)
        pairs.addException(o, h, 0, 1, 0)
        force_of(system, mm.HarmonicBondForce).addBond(o, h, 0.09572, 462750.4)
    pairs.addException(h1, h2, 0, 1, 0)
    force_of(system, mm.HarmonicAngleForce).addAngle(h1, o, h2, 1.824218, 836.8)
    turn = rng.uniform(0, math.tau)
    return [oxygen, *(add(oxygen, (math.cos(a), math.sin(a), 0), 0.09572) for a in (turn, turn + 1.824218))]


def solute_rf_triclinic(rng: random.Random) -> Case:
    system, solute = periodic_peptide("ala2-vacuum", 0.7)
    box: Vectors = [(2.2, 0, 0), (0.5, 2.2, 0), (-0.6, 0.4, 2.2)]
    free = [point for point in lattice(box, 5) if all(math.dist(point, atom) > 0.3 for atom in solute)]
    water = [atom for point in free for atom in add_water(system, point, rng)]
    return Case("Alanine dipeptide in flexible TIP3P, reaction field, triclinic", system, solute + water, box)


def gb_periodic(_rng: random.Random) -> Case:
    system, positions = periodic_peptide("ala2-obc", 0.6)
    return Case("Alanine dipeptide in OBC2, within reach of its own images", system, positions, cuboid(1.3, 1.25, 1.3))


def lj_mixture_switched(_rng: random.Random) -> Case:
    system, pairs, box = mm.System(), mm.NonbondedForce(), cuboid(2.0, 2.1, 2.2)
    pairs.setNonbondedMethod(pairs.CutoffPeriodic)
    pairs.setCutoffDistance(0.95)
    pairs.setUseSwitchingFunction(True)
    pairs.setSwitchingDistance(0.6)
    kinds = [(0.34, 0.996), (0.275, 0.296), (0.34, 0.996), (0.40, 1.84), (0.25, 0.0)]
    positions = lattice(box, 5)
    for atom in range(len(positions)):
        system.addParticle(40)
        pairs.addParticle(0, *kinds[atom % 7 % len(kinds)])
    system.addForce(pairs)
    return Case("Four kinds of Lennard-Jones atom, switched, with the dispersion correction", system, positions, box)


def long_restraint(_rng: random.Random) -> Case:
    system, positions = periodic_peptide("ala2-vacuum", 0.5)
    box = cuboid(1.1, 1.1, 1.1)
    ends = max(
        itertools.combinations(range(len(positions)), 2),
        key=lambda pair: max(map(abs, add(positions[pair[0]], positions[pair[1]], -1))),
    )
    span = add(positions[ends[0]], positions[ends[1]], -1)
    if max(map(abs, span)) < 0.55 * box[0][0]:
        raise ValueError("the restraint must span more than half the box")
    force_of(system, mm.HarmonicBondForce).addBond(*ends, 0.3, 1000)
    return Case("Alanine dipeptide with a restraint that spans more than half the box", system, positions, box)


def ljpme_coarse_triclinic(rng: random.Random) -> Case:
    case = solute_rf_triclinic(rng)
    pairs = force_of(case.system, mm.NonbondedForce)
    pairs.setNonbondedMethod(pairs.LJPME)
    pairs.setPMEParameters(3.4, 8, 10, 6)
    pairs.setLJPMEParameters(3.1, 6, 7, 8)
    pairs.setUseSwitchingFunction(True)
    pairs.setSwitchingDistance(0.5)
    # In a triclinic box, the image that OpenMM takes for so long an exclusion need not be the nearest.
    pairs.setExceptionsUsePeriodicBoundaryConditions(True)
    for atom in range(len(case.positions) - 60, len(case.positions)):
        pairs.addException(atom, rng.randrange(len(case.positions) - 60), 0, 1, 0)
    description = "Alanine dipeptide in flexible TIP3P, LJPME on coarse meshes with an idle switch and far exclusions"
    # On such a mesh, it matters that the CPU platform keeps only half of the transform.
    return Case(description, case.system, case.positions, case.box, platforms_agree=False)


def sites_cmap_ewald(rng: random.Random) -> Case:
    system, positions = periodic_peptide("ala2-vacuum", 0.8)
    pairs, maps = force_of(system, mm.NonbondedForce), mm.CMAPTorsionForce()
    pairs.setNonbondedMethod(pairs.Ewald)
    sites = [
        mm.TwoParticleAverageSite(4, 5, -0.3, 1.3),
        mm.ThreeParticleAverageSite(6, 8, 14, 0.5, 0.2, 0.3),
        mm.OutOfPlaneSite(15, 14, 16, -0.3, 0.1, 4.0),
        mm.LocalCoordinatesSite(
            [16, 14, 17, 18], [0.7, 0.1, 0.1, 0.1], [1, -1, 0, 0], [0.5, 0, -1, 0.5], (0.02, 0.03, 0.05)
        ),
    ]
    for site in sites:
        atom = system.addParticle(0)
        system.setVirtualSite(atom, site)
        pairs.addParticle(rng.uniform(0.1, 0.4), 0.1, 0.05)
        for other in range(len(positions)):
            if math.dist(positions[other], positions[site.getParticle(0)]) < 0.26:
                pairs.addException(atom, other, 0, 1, 0)
    for size, atoms in (24, (4, 6, 8, 14, 6, 8, 14, 16)), (5, (1, 4, 6, 8, 18, 16, 14, 8)):
        maps.addTorsion(maps.addMap(size, [round(rng.uniform(-9, 9), 3) for _ in range(size * size)]), *atoms)
    system.addForce(maps)
    description = "Alanine dipeptide with every kind of virtual site, two CMAPs and a net charge, by Ewald's sum"
    return Case(description, system, [*positions, *positions[: len(sites)]], cuboid(1.7, 2.0, 2.6))


def gbn2_salt_cutoff(_rng: random.Random) -> Case:
    with tempfile.NamedTemporaryFile("w") as file:
        file.write(unpacked("gb-obc1", "system.prmtop.gz"))
        file.flush()
        system = app.AmberPrmtopFile(file.name).createSystem(
            app.CutoffNonPeriodic, 1.1, implicitSolvent=app.GBn2, implicitSolventSaltConc=0.4
        )
    description = "Peptide YGRMDH, whose sulphur has a negative scale, in GBn2 with salt and a cutoff"
    return Case(description, system, centred_positions("gb-obc1"), cuboid(3, 3, 3))


def context_for(system: Any, platform: str) -> Any:
    return mm.Context(system, mm.VerletIntegrator(0.001), mm.Platform.getPlatformByName(platform))


def state_of(context: Any, positions: Vectors, box: Vectors, groups: int = -1) -> tuple[float, Vectors]:
    context.setPeriodicBoxVectors(*box)
    context.setPositions(positions)
    context.computeVirtualSites()
    state = context.getState(getEnergy=True, getForces=True, groups=groups)
    forces = state.getForces().value_in_unit_system(unit.md_unit_system)
    return state.getPotentialEnergy().value_in_unit_system(unit.md_unit_system), forces


def vary(case: Case, rng: random.Random) -> tuple[Vectors, Vectors]:
    """A frame with a box of its own, rounded as its file will be."""
    scale = rng.uniform(1, 1.03)
    positions = [tuple(round(x + rng.gauss(0, 0.003), 6) for x in position) for position in case.positions]
    return positions, [tuple(round(x * scale, 6) for x in vector) for vector in case.box]


def xyz_text(positions: Vectors, box: Vectors) -> str:
    def angstroms(vector: Vector) -> str:
        return " ".join(f"{10 * x:.5f}" for x in vector)

    head = f'{len(positions)}\nLattice="{" ".join(map(angstroms, box))}" Properties=species:S:1:pos:R:3\n'
    return head + "".join(f"X {angstroms(position)}\n" for position in positions)


def answers(case: Case, positions: Vectors, box: Vectors) -> dict[str, Any]:
    context = context_for(case.system, "Reference")
    total = state_of(context, positions, box)[0]
    # The Reference platform can lose pairs in a small triclinic box.
    second = state_of(context_for(case.system, "CPU"), positions, box)[0]
    if case.platforms_agree and not math.isclose(total, second, abs_tol=0.002):
        raise ValueError("OpenMM's platforms disagree")
    terms = {
        type(force).__name__: state_of(context, positions, box, 1 << force.getForceGroup())[0]
        for force in case.system.getForces()
        if not isinstance(force, mm.CMMotionRemover)
    }
    return {"total": total, "terms": terms}


def write(folder: Path, case: Case, rng: random.Random) -> None:
    frames = [vary(case, rng) for _ in range(FRAMES)]
    for group, force in enumerate(case.system.getForces()):
        force.setForceGroup(group)
    case.system.setDefaultPeriodicBoxVectors(*frames[0][1])
    forces = state_of(context_for(case.system, "Reference"), *frames[0])[1]
    # OpenMM leaves on a site the force that it has passed on.
    forces = [(0, 0, 0) if case.system.isVirtualSite(atom) else force for atom, force in enumerate(forces)]
    results = [answers(case, *frame) for frame in frames]
    texts = {
        "system.xml.gz": mm.XmlSerializer.serialize(case.system),
        "frames.xyz.gz": "".join(xyz_text(*frame) for frame in frames),
        "forces.txt.gz": "".join(" ".join(f"{x:.10g}" for x in force) + "\n" for force in forces),
    }
    folder.mkdir(exist_ok=True)
    for name, text in texts.items():
        (folder / name).write_bytes(gzip.compress(text.encode(), mtime=0))
    expected = {
        "atoms": len(case.positions),
        "description": case.description,
        "needs": sorted(results[0]["terms"]),
        "frames": results,
    }
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


def main() -> None:
    makers: list[Callable[[random.Random], Case]] = [
        solute_rf_triclinic,
        gb_periodic,
        lj_mixture_switched,
        long_restraint,
        ljpme_coarse_triclinic,
        sites_cmap_ewald,
        gbn2_salt_cutoff,
    ]
    for make in makers:
        rng = random.Random(make.__name__)
        write(HERE / make.__name__.replace("_", "-"), make(rng), rng)


if __name__ == "__main__":
    main()
