"""Makes the cases in custom/. Needs OpenMM and openmmtools: `python generate_custom.py [NAME]...`."""

import random
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import custom_random
import custom_tools
import openmm as mm
from custom_case import CustomCase, UnsteadyError, write
from generate import HERE, force_of

ATTEMPTS = 10
SPOT = (0.5, -0.25, 0.125)  # the same number in nm and from a file in Angstrom


def soft_core(atoms: int) -> Any:
    force = mm.CustomNonbondedForce("4*lambda*eps*x*(x-1); x=1/(0.5*(1-lambda)+(r/0.3)^6); eps=sqrt(eps1*eps2)")
    force.addPerParticleParameter("eps")
    force.setNonbondedMethod(force.CutoffPeriodic)
    force.setCutoffDistance(0.9)
    for atom in range(atoms):
        force.addParticle([0.4 + 0.1 * (atom % 3)])
    return force


def restraints_at_rest() -> list[Any]:
    """Atoms 0 and 1 lie on SPOT, and atom 5 does not."""
    energies = "500*periodicdistance(x,y,z,x0,y0,z0)^2", "500*((x-x0)^2+(y-y0)^2+(z-z0)^2)"
    flat = "lambda*500*max(0, periodicdistance(x,y,z,x0,y0,z0)-0.1)^2"
    anchors = [mm.CustomExternalForce(energy) for energy in (*energies, flat)]
    for force in anchors:
        for name in "x0", "y0", "z0":
            force.addPerParticleParameter(name)
        for atom in 0, 5:
            force.addParticle(atom, SPOT)
    bond = mm.CustomBondForce("lambda*200*r^2 + cos(r)")
    bond.addBond(0, 1)
    points = mm.CustomCompoundBondForce(2, "200*distance(p1,p2)^2 + 300*pointdistance(x1,y1,z1,x2,y2,z2)^2 + lambda")
    points.addBond([0, 1])
    centres = mm.CustomCentroidBondForce(2, "lambda*(1 + 200*distance(g1,g2)^2)")
    centres.addBond([centres.addGroup([0, 5], [1, 1]), centres.addGroup([5, 1], [2, 2])])
    return [*anchors, bond, points, centres]


def on_one_spot(soft: bool, rng: random.Random) -> CustomCase:
    scene = custom_random.make_scene(rng, "cuboid", 3, 0)
    for frame in scene.frames:
        frame.positions[:2] = SPOT, SPOT
        frame.parameters = {"lambda": round(rng.uniform(0.2, 0.8), 3)}
    forces = [soft_core(scene.atoms), soft_core(scene.atoms)] if soft else restraints_at_rest()
    for force in forces:
        force.addGlobalParameter("lambda", 0.5)
    if soft:
        forces[1].addInteractionGroup([0, 2], range(scene.atoms))
    description = "Soft cores at r = 0" if soft else "Restraints exactly at their anchors"
    return CustomCase(description, scene.system(forces), scene.frames, singular=True)


def offsets(method: str, rng: random.Random) -> CustomCase:
    system, positions, box = custom_tools.solvated(rng, method)
    pairs, names = force_of(system, mm.NonbondedForce), ("first", "second")
    for name, default in zip(names, (0.25, 0), strict=True):
        pairs.addGlobalParameter(name, default)
        for atom in (1, 8, 10, 22, rng.randrange(25, len(positions), 3)):
            pairs.addParticleParameterOffset(name, atom, round(rng.uniform(-0.3, 0.3), 3), -0.02, 0.2)
        for row in rng.sample(range(90), 12):
            first, second, product, _, epsilon = pairs.getExceptionParameters(row)
            pairs.setExceptionParameters(row, first, second, product, 0.15, epsilon)
            pairs.addExceptionParameterOffset(name, row, round(rng.uniform(-0.1, 0.1), 3), -0.05, 0.1)
    states = [{name: round(rng.uniform(0.1, 1), 3) for name in names} for _ in range(2)]
    frames = custom_tools.frames_of(rng, positions, box, states)
    return CustomCase(f"Two parameters that offset charges, sigmas and epsilons: {method}", system, frames)


MAKERS: dict[str, Callable[[random.Random], CustomCase]] = {
    **custom_random.MAKERS,
    **custom_tools.MAKERS,
    "soft-core-at-zero": partial(on_one_spot, True),
    "at-the-anchor": partial(on_one_spot, False),
    **{f"offsets-{method.lower()}": partial(offsets, method) for method in ("CutoffPeriodic", "Ewald", "PME", "LJPME")},
}


def make(name: str) -> None:
    rng = random.Random(name)
    for _ in range(ATTEMPTS):
        try:
            write(HERE / "custom" / name, MAKERS[name](rng))
            return
        except UnsteadyError as error:
            print(f"{name} is drawn again: {error}")
    sys.exit(f"{name} is never steady")


if __name__ == "__main__":
    for wanted in sys.argv[1:] or MAKERS:
        make(wanted)
