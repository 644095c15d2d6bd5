"""Systems of random custom forces: one class at a time, on atoms that nothing else joins."""

import copy
import itertools
import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import openmm as mm
from custom_case import (
    CustomCase,
    Frame,
    UnsteadyError,
    check_pairs_are_kept,
    check_steady,
    derivative,
    evaluate,
    make_frame,
    size_of,
    without_corrections,
)
from generate import Vectors, context_for, cuboid, lattice
from random_expression import ROUGH, SMOOTH, SUM, TABLE_KINDS, Deck, Part, Writer

FRAMES = 2
FORCES = 6
ROWS = (1, 5, 17, 35)
FORCE_SIZE = 100  # Every force is scaled to about this, so that none hides in the others' tolerance.
MOST_CHANGE = 2e-4  # of its forces under a shake some ten times the rounding of single precision
GLOBALS = {"lambda": 0.5, "gain": 1.0, "shift_2": 0.75}
VALUES = (0.2, 1.5)  # of every parameter
COLUMNS = ("k", "width")
FAR_NM = 100
BOXES: dict[str, Vectors] = {
    "open": cuboid(1.3, 1.2, 1.4),
    "cuboid": cuboid(2.0, 2.2, 2.4),
    "triclinic": [(2.3, 0, 0), (0.9, 2.2, 0), (-1.0, 0.8, 2.1)],
}
REACH = 1.9  # no coordinate is further from the middle


@dataclass
class Scene:
    rng: random.Random
    shape: str
    atoms: int
    middle: float
    frames: list[Frame]

    @property
    def periodic(self) -> bool:
        return self.shape != "open"

    def values(self, count: int = len(COLUMNS)) -> list[float]:
        return [round(self.rng.uniform(*VALUES), 5) for _ in range(count)]

    def rows(self, width: int, among: int = 0) -> Iterator[list[int]]:
        for _ in range(self.rng.choice(ROWS)):
            yield self.rng.sample(range(among or self.atoms), width)

    def system(self, forces: list[Any]) -> Any:
        system = mm.System()
        for atom in range(self.atoms):
            system.addParticle((1.008, 12.011, 15.999)[atom % 3])
        for force in forces:
            system.addForce(copy.deepcopy(force))
        system.setDefaultPeriodicBoxVectors(*self.frames[0].box)
        return system


def make_scene(rng: random.Random, shape: str, side: int, middle: float) -> Scene:
    """Atoms near the points of a lattice, in frames with boxes and parameters of their own."""
    frames = []
    for _ in range(FRAMES):
        scale, jitter = rng.uniform(1, 1.03), 0.35 / side
        box = [tuple(scale * x for x in vector) for vector in BOXES[shape]]
        positions = [tuple(middle + x + rng.uniform(-jitter, jitter) for x in point) for point in lattice(box, side)]
        frames.append(make_frame(positions, box, {name: round(rng.uniform(*VALUES), 5) for name in GLOBALS}))
    return Scene(rng, shape, side**3, middle, frames)


@dataclass
class Blank:
    """A force with its rows and no expression yet, and what that may name."""

    force: Any
    geometry: list[Part]
    columns: list[Part]
    rows: int
    decays: bool = False


def parameters(*names: str) -> list[Part]:
    return [Part(name, *VALUES) for name in names]


def distance(text: str) -> Part:
    return Part(text, 0.1, 3)


def angle(text: str) -> Part:
    return Part(text, 0, math.pi)


def dihedral(text: str) -> Part:
    return Part(text, -math.pi, math.pi)


def bonded(kind: str, width: int, variable: Part, scene: Scene, index: int) -> Blank:
    force = getattr(mm, f"Custom{kind}Force")("")
    force.setUsesPeriodicBoundaryConditions(scene.periodic and index % 3 != 0)
    for name in COLUMNS:
        getattr(force, f"addPer{kind}Parameter")(name)
    rows = [getattr(force, f"add{kind}")(*row, scene.values()) for row in scene.rows(width)]
    return Blank(force, [variable], parameters(*COLUMNS), len(rows))


def external(scene: Scene, index: int) -> Blank:
    force = mm.CustomExternalForce("")
    for name in (*COLUMNS, "x0", "y0", "z0"):
        force.addPerParticleParameter(name)
    for (atom,) in scene.rows(1):
        anchor = [round(x + scene.rng.uniform(-0.3, 0.3), 4) for x in scene.frames[0].positions[atom]]
        force.addParticle(atom, [*scene.values(), *anchor])
    geometry = [Part(f"{axis}-{axis}0", -0.6, 0.6, SUM) for axis in "xyz"]
    geometry += [Part(f"{axis}-{scene.middle}", -REACH, REACH, SUM) for axis in "xyz"]
    if scene.periodic and index % 3 != 0:
        near = Part("periodicdistance(x, y, z, x0, y0, z0)", 0, 1)
        geometry = [near, distance("periodicdistance(x0,y,k,x,width,z)"), *geometry[: index % 2 * 3]]
    return Blank(force, geometry, parameters(*COLUMNS), force.getNumParticles())


def of_points(scene: Scene, letter: str, width: int, index: int) -> list[Part]:
    """Functions of named points, coordinates, or functions of points that are made from those."""

    def named(count: int) -> str:
        return ", ".join(f"{letter}{k + 1}" for k in scene.rng.sample(range(width), count))

    def made(count: int) -> str:
        first, *rest = (k + 1 for k in scene.rng.sample(range(width), count))
        return ", ".join([f"(x{first}+x{rest[0]})/2, y{first}+k, z{first}", *(f"x{k},y{k},z{k}" for k in rest)])

    kinds = [(distance, "distance", 2), (angle, "angle", 3), (dihedral, "dihedral", 4)][: width - 1]
    parts = [part(f"{name}({named(count)})") for part, name, count in kinds for _ in range(2)]
    if index % 3 == 1:
        parts = parts[:1] + [part(f"point{name}({made(count)})") for part, name, count in kinds]
    if index % 3 == 2 or width == 1:
        parts += [Part(f"{axis}{scene.rng.randint(1, width)}-{scene.middle}", -REACH, REACH, SUM) for axis in "xyz"]
    return parts


def points_force(kind: Any, letter: str, among: int, scene: Scene, index: int) -> Blank:
    width = (2, 4, 3, 6, 4, 1)[index]
    force = kind(width, "")
    force.setUsesPeriodicBoundaryConditions(scene.periodic and index not in (2, 3))
    for name in COLUMNS:
        force.addPerBondParameter(name)
    rows = [force.addBond(row, scene.values()) for row in scene.rows(width, among)]
    return Blank(force, of_points(scene, letter, width, index), parameters(*COLUMNS), len(rows))


def centroid(scene: Scene, index: int) -> Blank:
    sizes = (1, 2, 3, 3, 5, 9, scene.atoms // 3, scene.atoms * 3 // 4)
    blank = points_force(mm.CustomCentroidBondForce, "g", len(sizes), scene, index)
    for number, size in enumerate(sizes):
        centre = scene.rng.choice(scene.frames[0].positions)
        atoms = sorted(range(scene.atoms), key=lambda atom: math.dist(scene.frames[0].positions[atom], centre))[:size]
        blank.force.addGroup(atoms, [round(x, 1) for x in scene.values(size)] if (number + index) % 2 else [])
    return blank


def add_interaction_groups(force: Any, scene: Scene, index: int) -> None:
    """Sets that overlap, and pairs that more than one group has."""
    few, many, others = (scene.rng.sample(range(scene.atoms), size) for size in (5, scene.atoms * 2 // 3, 20))
    for first, second in [(few, many), (others, others), (many, others)][: 1 + index % 3]:
        force.addInteractionGroup(first, second)


def nonbonded(scene: Scene, index: int) -> Blank:
    rng, force = scene.rng, mm.CustomNonbondedForce("")
    force.setNonbondedMethod(force.CutoffPeriodic if scene.periodic else index % 2)
    force.setCutoffDistance(round(rng.uniform(0.6, 0.99), 3))
    force.setUseSwitchingFunction(index in (1, 2, 3))
    force.setSwitchingDistance(round(rng.uniform(0.3, 0.55), 3))
    force.setUseLongRangeCorrection(index in (0, 3, 4))
    if index >= 3:
        add_interaction_groups(force, scene, index)
    for name in COLUMNS:
        force.addPerParticleParameter(name)
    kinds = [scene.values() for _ in range(3)]
    for _ in range(scene.atoms):
        force.addParticle(rng.choice(kinds) if force.getUseLongRangeCorrection() else scene.values())
    # OpenMM wants all forces of a System to exclude the same pairs.
    for pair in random.Random(0).sample(list(itertools.combinations(range(scene.atoms), 2)), 2 * scene.atoms):
        force.addExclusion(*pair)
    mixed = ["sqrt(k1*k2)", "(0.5*(width1+width2))", "max(k1,k2)", "((k1*width2+k2*width1)/(k1+k2))"]
    if index % 2:
        force.addComputedValue("soft", "mix*k+(1-mix)*width; mix=lambda/1.5")
        force.addComputedValue("hard", "sqrt(k*width)")
        mixed += ["((soft1+soft2)/2)", "sqrt(soft1*soft2)", "min(hard1,hard2)"]
    decays = scene.periodic and force.getUseLongRangeCorrection()
    variable = Part("exp(-r)", 0, 1) if decays else Part("r", 0.1, 1 if scene.periodic or index % 2 else 2.5)
    return Blank(force, [variable], parameters(*mixed), 10 * scene.atoms, decays)


def write_energy(blank: Blank, scene: Scene, deck: Deck) -> tuple[str, float]:
    """An expression that lacks the definition of `scale`, and the most that it can be without that."""
    for name, value in GLOBALS.items():
        blank.force.addGlobalParameter(name, value)
    # A long-range correction is integrated to 1e-5 of itself only if it is smooth and has one sign.
    cards = Deck(scene.rng, SMOOTH) if blank.decays else deck
    writer = Writer(scene.rng, blank.force, cards, blank.geometry, blank.columns + parameters(*GLOBALS))
    first, second, third = (writer.part(depth, True).fitted(-2, 2) for depth in (3, 2, 2))
    whole = Part(f"{first.within(SUM + 1)}*{second.within(SUM + 2)} + {third.text}", -6, 6, SUM)
    if blank.decays:
        return writer.finish(f"-scale*({whole.fitted(0.1, 2).text})/(1+(r/0.6)^6)"), 2
    return writer.finish(f"scale*({whole.text})"), 6


def random_force(make: Callable[[Scene, int], Blank], scene: Scene, index: int, deck: Deck) -> Any:
    blank = make(scene, index)
    energy, most = write_energy(blank, scene, deck)
    blank.force.setEnergyFunction(f"{energy}; scale=1")
    context = context_for(scene.system([blank.force]), "Reference")
    sizes = [size_of(evaluate(context, frame)[1]) for frame in scene.frames]
    if not min(sizes) > 0.02 * most * math.sqrt(blank.rows):
        raise UnsteadyError("the force is too weak beside its energy")
    blank.force.setEnergyFunction(f"{energy}; scale={min(FORCE_SIZE / max(sizes), 30 / math.sqrt(blank.rows)):.3g}")
    system = scene.system([blank.force])
    context = context_for(without_corrections(system), "Reference")
    for frame in scene.frames:
        check_steady(system, frame, MOST_CHANGE)
        if make is nonbonded and scene.shape == "triclinic":
            check_pairs_are_kept(system, frame)
        for name in GLOBALS:
            derivative(context, frame, name, -1)
    return blank.force


def steady_force(make: Callable[[Scene, int], Blank], scene: Scene, index: int, deck: Deck) -> Any:
    """The cards of a force that is thrown away go back, so that the forces that are kept use them all."""
    while True:
        left = scene.rng.sample(deck.left, len(deck.left))
        try:
            return random_force(make, scene, index, deck)
        except UnsteadyError:
            deck.left = left


CLASSES: dict[str, Callable[[Scene, int], Blank]] = {
    "bond": partial(bonded, "Bond", 2, distance("r")),
    "angle": partial(bonded, "Angle", 3, angle("theta")),
    "torsion": partial(bonded, "Torsion", 4, dihedral("theta")),
    "external": external,
    "nonbonded": nonbonded,
    "compound": partial(points_force, mm.CustomCompoundBondForce, "p", 0),
    "centroid": centroid,
}


def random_case(kind: str, shape: str, side: int, middle: float, rng: random.Random) -> CustomCase:
    scene = make_scene(rng, shape, side, middle)
    deck = Deck(rng, SMOOTH + ROUGH + (TABLE_KINDS if kind in ("nonbonded", "compound", "centroid") else []))
    system = scene.system([steady_force(CLASSES[kind], scene, index, deck) for index in range(FORCES)])
    return CustomCase(f"Random {kind} forces, {shape}, {middle} nm from the origin", system, scene.frames)


MAKERS: dict[str, Callable[[random.Random], CustomCase]] = {
    **{
        f"{kind}-{shape}": partial(random_case, kind, shape, 4 if kind == "nonbonded" else 3, 0)
        for kind in CLASSES
        for shape in BOXES
    },
    "external-far": partial(random_case, "external", "open", 3, FAR_NM),
    "external-far-triclinic": partial(random_case, "external", "triclinic", 3, FAR_NM),
    "compound-far": partial(random_case, "compound", "open", 3, FAR_NM),
    "centroid-far": partial(random_case, "centroid", "cuboid", 3, FAR_NM),
    "centroid-large": partial(random_case, "centroid", "cuboid", 7, 0),
}
