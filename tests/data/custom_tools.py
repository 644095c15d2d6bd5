"""Systems as openmmtools and OpenMM's CHARMM and GROMACS readers make them."""

import math
import random
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import openmm as mm
from custom_case import CustomCase, Frame, make_frame
from generate import Vectors, add, add_water, centred_positions, cuboid, force_of, lattice, periodic_peptide, unpacked
from openmm import app, unit
from openmmtools import alchemy, forces

EXAMPLES = Path(sys.prefix) / "share/openmm/examples/python-examples"
PEPTIDE = range(22)
STATES = ((1.0, 1.0), (0.4, 1.0), (0.0, 0.55), (0.0, 0.0))  # electrostatics, and all the rest
NO_BOX = cuboid(9, 9, 9)


def frames_of(rng: random.Random, positions: Vectors, box: Vectors, states: list[dict[str, float]]) -> list[Frame]:
    frames = []
    for state in states:
        scale = rng.uniform(1, 1.03)
        moved = [tuple(x + rng.gauss(0, 0.003) for x in position) for position in positions]
        frames.append(make_frame(moved, [tuple(scale * x for x in vector) for vector in box], state))
    return frames


def lambda_states(system: Any) -> list[dict[str, float]]:
    having = [force for force in system.getForces() if hasattr(force, "getNumGlobalParameters")]
    names = {force.getGlobalParameterName(k) for force in having for k in range(force.getNumGlobalParameters())}
    lambdas = sorted(name for name in names if name.startswith("lambda"))
    return [{name: charges if "electrostatics" in name else rest for name in lambdas} for charges, rest in STATES]


def solvated(rng: random.Random, method: str) -> tuple[Any, Vectors, Vectors]:
    system, solute = periodic_peptide("ala2-vacuum", 0.75)
    box, pairs = cuboid(1.7, 1.6, 1.8), force_of(system, mm.NonbondedForce)
    pairs.setNonbondedMethod(getattr(pairs, method))
    pairs.setUseSwitchingFunction(True)
    pairs.setSwitchingDistance(0.65)
    free = [point for point in lattice(box, 4) if all(math.dist(point, atom) > 0.3 for atom in solute)]
    system.setDefaultPeriodicBoxVectors(*box)
    return system, solute + [atom for point in free for atom in add_water(system, point, rng)], box


def in_vacuum(rng: random.Random) -> CustomCase:
    system = mm.XmlSerializer.deserialize(unpacked("ala2-vacuum", "system.xml.gz"))
    rows = {"alchemical_bonds": True, "alchemical_angles": True, "alchemical_torsions": True}
    region = alchemy.AlchemicalRegion(range(8, 14), annihilate_sterics=True, softcore_beta=0.3, **rows)
    system = alchemy.AbsoluteAlchemicalFactory().create_alchemical_system(system, region)
    frames = frames_of(rng, centred_positions("ala2-vacuum"), NO_BOX, lambda_states(system))
    return CustomCase(
        "Alanine dipeptide in vacuum, losing its side chain and that chain's bonded terms", system, frames
    )


def in_water(method: str, options: dict[str, Any], rng: random.Random) -> CustomCase:
    system, positions, box = solvated(rng, method)
    factory = alchemy.AbsoluteAlchemicalFactory(**options)
    system = factory.create_alchemical_system(system, alchemy.AlchemicalRegion(PEPTIDE))
    frames = frames_of(rng, positions, box, lambda_states(system))
    return CustomCase(f"Alanine dipeptide leaving water: {method}, {options}", system, frames)


def two_regions(rng: random.Random) -> CustomCase:
    system, positions, box = solvated(rng, "PME")
    # The factory puts exceptions between regions. Past half a box, ergd takes their nearest image and OpenMM does not.
    water = min(range(len(PEPTIDE), len(positions), 3), key=lambda atom: math.dist(positions[atom], positions[10]))
    regions = [
        alchemy.AlchemicalRegion(range(10, 14), name="a"),
        alchemy.AlchemicalRegion(range(water, water + 3), name="b"),
    ]
    system = alchemy.AbsoluteAlchemicalFactory().create_alchemical_system(system, regions)
    states = [{name: round(rng.random(), 3) for name in lambda_states(system)[0]} for _ in range(2)]
    frames = frames_of(rng, positions, box, states)
    return CustomCase("A methyl group and a water as two regions, under exact PME", system, frames)


def boresch(atoms: list[int]) -> Any:
    """One distance, two angles and three dihedrals (Boresch et al., J. Phys. Chem. B 107, 9535, 2003)."""
    twists = [f"twist{k} = turn{k} - {math.tau}*floor(turn{k}/{math.tau} + 0.5)" for k in (1, 2, 3)]
    turns = [f"turn{k} = dihedral(p{k}, p{k + 1}, p{k + 2}, p{k + 3}) - phi{k}" for k in (1, 2, 3)]
    bends = "(angle(p2,p3,p4) - thetaA)^2 + (angle(p3,p4,p5) - thetaB)^2 + twist1^2 + twist2^2 + twist3^2"
    energy = f"lambda_restraints*(Kr/2*(distance(p3,p4) - r0)^2 + Ka/2*({bends}))"
    force = mm.CustomCompoundBondForce(6, "; ".join([energy, *twists, *turns]))
    values = {"Kr": 800, "Ka": 40, "r0": 0.5, "thetaA": 1.2, "thetaB": 1.9, "phi1": 3, "phi2": -3, "phi3": 0.4}
    for name in values:
        force.addPerBondParameter(name)
    force.addGlobalParameter("lambda_restraints", 1)
    force.addBond(atoms, list(values.values()))
    force.setUsesPeriodicBoundaryConditions(True)
    return force


def restrained(rng: random.Random) -> CustomCase:
    system, positions, box = solvated(rng, "PME")
    spring, well = 400 * unit.kilojoules_per_mole / unit.nanometer**2, 0.3 * unit.nanometer
    restraints = [
        forces.HarmonicRestraintForce(spring, list(PEPTIDE), [22, 23, 24]),
        forces.HarmonicRestraintBondForce(spring, 8, 25),
        forces.FlatBottomRestraintForce(spring, well, list(PEPTIDE), [28, 29, 30]),
        forces.FlatBottomRestraintForce(spring, 9 * well, [1, 4], [28, 29, 30]),
        forces.FlatBottomRestraintBondForce(spring, well, 8, 31),
    ]
    for number, restraint in enumerate(restraints):
        # Each class keeps a hash of its own in one global parameter, whose defaults OpenMM wants alike.
        restraint.setGlobalParameterDefaultValue(0, restraints[0].getGlobalParameterDefaultValue(0))
        restraint.setUsesPeriodicBoundaryConditions(number % 2 == 0)
        system.addForce(restraint)
    system.addForce(boresch([4, 6, 8, 34, 35, 36]))
    frames = frames_of(rng, positions, box, [{"lambda_restraints": 1.0}, {"lambda_restraints": 0.3}])
    return CustomCase("Harmonic, flat-bottom and Boresch restraints between a peptide and waters", system, frames)


def charmm(method: Any, fixed: bool, rng: random.Random) -> CustomCase:
    box = cuboid(2.0, 2.1, 2.2)
    with tempfile.NamedTemporaryFile("w", suffix=".prm") as fixes:
        fixes.write("* Pairs that follow no rule\n*\nNBFIX\nO CT3 -0.15 3.6\nHC OC -0.09 2.1 -0.05 2.0\nEND\n")
        fixes.flush()
        files = [str(EXAMPLES / "charmm22.rtf"), str(EXAMPLES / "charmm22.par"), *[fixes.name] * fixed]
        parameters = app.CharmmParameterSet(*files)
    psf = app.CharmmPsfFile(str(EXAMPLES / "ala_ala_ala.psf"))
    psf.setBox(*(box[k][k] for k in range(3)))
    system = psf.createSystem(parameters, method, 0.9 * unit.nanometer, 0.7 * unit.nanometer)
    positions = app.PDBFile(str(EXAMPLES / "ala_ala_ala.pdb")).positions.value_in_unit(unit.nanometer)
    description = f"Trialanine from a psf: {method}, {'with' if fixed else 'without'} NBFIX"
    return CustomCase(description, system, frames_of(rng, positions, box, [{}, {}]))


def gromacs_topology(rule: int, fixed: bool, molecules: int) -> str:
    """A made-up chain of five united atoms."""

    def well(sigma: float, epsilon: float) -> str:
        return f"{4 * epsilon * sigma**6:.6e} {4 * epsilon * sigma**12:.6e}" if rule == 1 else f"{sigma} {epsilon}"

    kinds = {"CA": (0.34, 0.6), "CB": (0.31, 0.35), "OX": (0.28, 0.8)}
    chain = (("CA", 0.1), ("CB", 0.25), ("OX", -0.5), ("CB", 0.2), ("CA", -0.05))
    sections = {
        "defaults": [f"1 {rule} yes 0.5 0.8333"],
        "atomtypes": [f"{name} {name} 6 14.0 0 A {well(*values)}" for name, values in kinds.items()],
        "nonbond_params": [f"CA OX 1 {well(0.29, 1.1)}"] * fixed,
        "pairtypes": [f"CA CB 1 {well(0.3, 0.2)}"],
        "moleculetype": ["CHAIN 3"],
        "atoms": [f"{k} {kind} 1 CHN C{k} {k} {charge} 14.0" for k, (kind, charge) in enumerate(chain, 1)],
        "bonds": [f"{k} {k + 1} 1 0.15 200000" for k in (1, 2, 3, 4)],
        "pairs": ["1 4 1", f"2 5 1 {well(0.27, 0.3)}"],
        "angles": [f"{k} {k + 1} {k + 2} 1 111 400" for k in (1, 2, 3)],
        "dihedrals": ["1 2 3 4 1 0 5.9 3", "2 3 4 5 3 9.3 12.2 -13.1 -3.1 26.2 -31.5", "1 2 3 4 2 -170 50"],
        "system": ["Chains"],
        "molecules": [f"CHAIN {molecules}"],
    }
    return "".join(f"[ {name} ]\n" + "".join(f"{line}\n" for line in lines) for name, lines in sections.items())


def gromacs(rule: int, fixed: bool, rng: random.Random) -> CustomCase:
    box = cuboid(2.6, 1.7, 1.8)
    chain = [(0.125 * k, 0.085 * (k % 2), 0.01 * k * k) for k in range(5)]
    positions = [add(point, atom) for point in lattice(box, 3) for atom in chain]
    with tempfile.NamedTemporaryFile("w", suffix=".top") as file:
        file.write(gromacs_topology(rule, fixed, len(positions) // len(chain)))
        file.flush()
        topology = app.GromacsTopFile(file.name, periodicBoxVectors=[mm.Vec3(*vector) for vector in box])
    switch = 0.7 * unit.nanometer if rule == 3 else None
    system = topology.createSystem(app.PME, 0.8 * unit.nanometer, switchDistance=switch)
    description = f"Chains from a GROMACS topology: rule {rule}, {'with' if fixed else 'without'} pairs of their own"
    return CustomCase(description, system, frames_of(rng, positions, box, [{}, {}]))


MAKERS: dict[str, Callable[[random.Random], CustomCase]] = {
    "factory-vacuum": in_vacuum,
    "factory-rf-switched": partial(in_water, "CutoffPeriodic", {"alchemical_rf_treatment": "switched"}),
    "factory-rf-shifted": partial(in_water, "CutoffPeriodic", {"alchemical_rf_treatment": "shifted"}),
    "factory-pme-exact": partial(in_water, "PME", {"alchemical_pme_treatment": "exact"}),
    "factory-pme-direct": partial(in_water, "PME", {"alchemical_pme_treatment": "direct-space"}),
    "factory-two-regions": two_regions,
    "factory-restraints": restrained,
    "charmm-vacuum": partial(charmm, app.NoCutoff, False),
    "charmm-nbfix-vacuum": partial(charmm, app.NoCutoff, True),
    "charmm-nbfix-pme": partial(charmm, app.PME, True),
    **{
        f"gromacs-{rule}{'-nbfix' * fixed}": partial(gromacs, rule, fixed)
        for rule in (1, 2, 3)
        for fixed in (False, True)
    },
}
