"""Makes groups.json: OpenMM's energies between and within three groups. Needs OpenMM: `python generate_groups.py`."""

import gzip
import itertools
import json
import re
from collections.abc import Container, Sequence
from pathlib import Path

import openmm as mm
from openmm import unit

HERE = Path(__file__).parent
CASES = ("hostguest-vacuum", "ala2-obc", "solute-rf-triclinic", "ala2-pme", "ljpme", "ewald")
ROWS = {"HarmonicBondForce": ("Bond", 2), "HarmonicAngleForce": ("Angle", 3), "PeriodicTorsionForce": ("Torsion", 4)}


def read(name: str) -> tuple[mm.System, list[mm.Vec3]]:
    system = mm.XmlSerializer.deserialize(gzip.decompress((HERE / name / "system.xml.gz").read_bytes()).decode())
    lines = gzip.decompress((HERE / name / "frames.xyz.gz").read_bytes()).decode().splitlines()
    if lattice := re.search(r'Lattice="([^"]*)"', lines[1]):
        box = [float(word) / 10 for word in lattice[1].split()]
        system.setDefaultPeriodicBoxVectors(box[:3], box[3:6], box[6:])
    rows = lines[2 : 2 + int(lines[0])]
    return system, [mm.Vec3(*(float(word) / 10 for word in row.split()[1:4])) for row in rows]


def energy(system: mm.System, positions: Sequence[mm.Vec3]) -> float:
    context = mm.Context(system, mm.VerletIntegrator(0.001), mm.Platform.getPlatformByName("Reference"))
    context.setPositions(positions)
    return float(context.getState(energy=True).getPotentialEnergy().value_in_unit(unit.kilojoule_per_mole))


def switched_on(name: str, on: Container[int]) -> float:
    system, positions = read(name)
    off = [atom for atom in range(len(positions)) if atom not in on]
    for force in system.getForces():
        if isinstance(force, mm.GBSAOBCForce):
            for atom in off:
                force.setParticleParameters(atom, 0, *force.getParticleParameters(atom)[1:])
        if isinstance(force, mm.NonbondedForce):
            for atom in off:
                force.setParticleParameters(atom, 0, 1, 0)
            for row in range(force.getNumExceptions()):
                a, b, *_ = force.getExceptionParameters(row)
                if a not in on or b not in on:
                    force.setExceptionParameters(row, a, b, 0, 1, 0)
    return energy(system, positions)


def nonbonded_alone(force: mm.NonbondedForce, atoms: range) -> mm.NonbondedForce:
    text = re.sub(r"<(Particle|Exception) [^>]*>", "", mm.XmlSerializer.serialize(force))
    copy = mm.XmlSerializer.deserialize(text)
    for atom in atoms:
        copy.addParticle(*force.getParticleParameters(atom))
    for a, b, *values in map(force.getExceptionParameters, range(force.getNumExceptions())):
        if a in atoms and b in atoms:
            copy.addException(a - atoms.start, b - atoms.start, *values)
    return copy


def alone(name: str, atoms: range) -> float | None:
    """None with GB, where the other atoms change the radii."""
    system, positions = read(name)
    part = mm.System()
    part.setDefaultPeriodicBoxVectors(*system.getDefaultPeriodicBoxVectors())
    for _ in atoms:
        part.addParticle(1)
    for force in system.getForces():
        if isinstance(force, mm.GBSAOBCForce):
            return None
        if isinstance(force, mm.NonbondedForce):
            part.addForce(nonbonded_alone(force, atoms))
        elif not isinstance(force, mm.CMMotionRemover):
            kind, width = ROWS[type(force).__name__]
            copy = type(force)()
            for row in map(getattr(force, f"get{kind}Parameters"), range(getattr(force, f"getNum{kind}s")())):
                if all(atom in atoms for atom in row[:width]):
                    getattr(copy, f"add{kind}")(*(atom - atoms.start for atom in row[:width]), *row[width:])
            part.addForce(copy)
    return energy(part, positions[atoms.start : atoms.stop])


def figures(name: str) -> dict[str, object]:
    count = len(read(name)[1])
    cuts = [0, 7, count // 2 + 1, count - 4]
    groups = [range(*ends) for ends in itertools.pairwise(cuts)]
    none, each = switched_on(name, ()), [switched_on(name, group) for group in groups]
    between = [
        switched_on(name, {*groups[a], *groups[b]}) - each[a] - each[b] + none
        for a, b in itertools.combinations(range(len(groups)), 2)
    ]
    return {"cuts": cuts, "between": between, "alone": [alone(name, group) for group in groups]}


def main() -> None:
    rows = [f' "{name}": {json.dumps(figures(name))}' for name in CASES]
    (HERE / "groups.json").write_text("{\n" + ",\n".join(rows) + "\n}\n")


if __name__ == "__main__":
    main()
