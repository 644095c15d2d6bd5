"""A case with custom forces or parameter offsets, OpenMM's answers for it, and its files."""

import copy
import gzip
import json
import math
import random
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import openmm as mm
from generate import Vectors, add, context_for, dot, state_of, xyz_text

PARAMETER_STEP = 1e-4
PROBE_NM = 2e-6
NUDGE_NM = 1e-12
DIGITS = 10
MAX_GROUPS = 32


class UnsteadyError(Exception):
    """An answer that rounding could change by more than the stated accuracy, and so is no test."""


@dataclass
class Frame:
    positions: Vectors
    box: Vectors
    parameters: dict[str, float]


@dataclass
class CustomCase:
    description: str
    system: Any
    frames: list[Frame]
    singular: bool = False  # Some distance is 0, where OpenMM can give NaN. It is asked about a point very near.


def make_frame(positions: Vectors, box: Vectors, parameters: dict[str, float]) -> Frame:
    """Rounded as its file will be."""
    positions, box = ([tuple(round(x, 6) for x in vector) for vector in vectors] for vectors in (positions, box))
    return Frame(positions, box, parameters)


def shaken(frame: Frame, size: float) -> Frame:
    rng = random.Random(0)
    positions = [add(position, tuple(rng.uniform(-1, 1) for _ in range(3)), size) for position in frame.positions]
    return Frame(positions, frame.box, frame.parameters)


def size_of(vectors: Vectors) -> float:
    return math.hypot(*(x for vector in vectors for x in vector))


def minus(first: Vectors, second: Vectors) -> Vectors:
    return [add(a, b, -1) for a, b in zip(first, second, strict=True)]


def class_of(force: Any) -> str:
    return str(mm.XmlSerializer.serialize(force).split(' type="')[1].split('"')[0])


def evaluate(context: Any, frame: Frame, groups: int = -1) -> tuple[float, Vectors]:
    for name, value in frame.parameters.items():
        context.setParameter(name, value)
    return state_of(context, frame.positions, frame.box, groups)


def derivative(context: Any, frame: Frame, name: str, groups: int) -> float:
    """By differences, since OpenMM has none for external forces, offsets or computed values."""

    def rise(step: float) -> float:
        moved = ({**frame.parameters, name: frame.parameters[name] + side} for side in (step, -step))
        above, below = (evaluate(context, Frame(frame.positions, frame.box, values), groups)[0] for values in moved)
        return above - below

    one, two, four = (rise(k * PARAMETER_STEP) / (2 * k * PARAMETER_STEP) for k in (1, 2, 4))
    fine, coarse = (4 * one - two) / 3, (4 * two - four) / 3
    if not abs(fine - coarse) <= 2e-7 + 2e-9 * (abs(fine) + abs(evaluate(context, frame, groups)[0])):
        raise UnsteadyError(f"the derivative by {name} is {fine} or {coarse}")
    return fine


def check_steady(system: Any, frame: Frame, most_change: float = math.inf) -> None:
    """No jump or kink is near, and a slight shake changes the forces by no more than that share."""
    context = context_for(system, "Reference")
    forces = evaluate(context, frame)[1]
    there, back = shaken(frame, PROBE_NM), shaken(frame, -PROBE_NM)
    (above, pushed), (below, pulled) = evaluate(context, there), evaluate(context, back)
    work = sum(map(dot, forces, minus(there.positions, back.positions)))
    bend = minus(minus(pushed, forces), minus(forces, pulled))
    if not (abs(above - below + work) < 1e-5 and size_of(bend) <= 1e-6 * size_of(forces)):
        raise UnsteadyError("the frame is at a jump")
    if not size_of(minus(pushed, forces)) <= most_change * size_of(forces):
        raise UnsteadyError("the forces change too fast")


def check_pairs_are_kept(system: Any, frame: Frame) -> None:
    """The Reference platform can lose pairs in a small triclinic box."""
    first, second = (evaluate(context_for(system, platform), frame)[0] for platform in ("Reference", "CPU"))
    if not math.isclose(first, second, rel_tol=2e-5, abs_tol=1e-4):
        raise UnsteadyError(f"OpenMM's platforms give {first} and {second}")


def without_corrections(system: Any) -> Any:
    system = copy.deepcopy(system)
    for force in system.getForces():
        if isinstance(force, mm.CustomNonbondedForce):
            force.setUseLongRangeCorrection(False)
    return system


def without_computed_values(force: Any) -> Any:
    """They become definitions in the energy, through which OpenMM does follow a derivative."""
    force = copy.deepcopy(force)
    computed = [force.getComputedValueParameters(k) for k in range(force.getNumComputedValues())]
    columns = [force.getPerParticleParameterName(k) for k in range(force.getNumPerParticleParameters())]
    for name, expression in computed:
        text = f"; {name}={expression}"
        own = "|".join(columns + re.findall(r"(\w+)=", text))
        force.setEnergyFunction(
            force.getEnergyFunction() + "".join(re.sub(rf"\b({own})\b", rf"\g<1>{k}", text) for k in "12")
        )
    xml = re.sub("(?s)<ComputedValues>.*</ComputedValues>", "<ComputedValues/>", mm.XmlSerializer.serialize(force))
    return mm.XmlSerializer.deserialize(xml)


def correction_derivative(system: Any, frame: Frame, name: str, index: int) -> float:
    """OpenMM's own, since it integrates too roughly for differences."""
    slopes = []
    for variant in copy.deepcopy(system), without_corrections(system):
        force = without_computed_values(variant.getForce(index))
        force.addEnergyParameterDerivative(name)
        # OpenMM aborts on a derivative that is 0 at every distance.
        force.setEnergyFunction(f"1e-20*{name}/(1+r^6) + {force.getEnergyFunction()}")
        variant.removeForce(index)
        variant.addForce(force)
        context = context_for(variant, "Reference")
        evaluate(context, frame)
        state = context.getState(getParameterDerivatives=True, groups=1 << force.getForceGroup())
        slopes.append(state.getEnergyParameterDerivatives()[name])
    return float(slopes[0] - slopes[1])


def answers(system: Any, frame: Frame) -> dict[str, Any]:
    context, bare = (context_for(each, "Reference") for each in (system, without_corrections(system)))
    total, forces = evaluate(context, frame)
    terms: dict[str, float] = {}
    named, correction = {}, 0.0
    derivatives = {name: {"value": 0.0, "size": 0.0, "correction": 0.0} for name in frame.parameters}
    for index, force in enumerate(system.getForces()):
        groups, kind = 1 << force.getForceGroup(), class_of(force)
        energy = evaluate(context, frame, groups)[0]
        correction += abs(energy - evaluate(bare, frame, groups)[0])
        if kind.startswith("Custom"):
            named[force.getName()] = energy
        elif kind != "CMMotionRemover":
            terms[kind] = terms.get(kind, 0) + energy
        for name, sums in derivatives.items():
            if f'name="{name}"' in mm.XmlSerializer.serialize(force):
                corrected = kind == "CustomNonbondedForce" and force.getUseLongRangeCorrection()
                of_correction = correction_derivative(system, frame, name, index) if corrected else 0
                slope = derivative(bare, frame, name, groups) + of_correction
                sums["value"] += slope
                sums["size"] += abs(slope)
                sums["correction"] += abs(of_correction)
    return {
        "parameters": frame.parameters,
        "total": total,
        "terms": terms,
        "named": named,
        "correction": correction,
        "derivatives": derivatives,
        "forces": [float(f"{x:.{DIGITS}g}") for force in forces for x in force],
    }


def write(folder: Path, case: CustomCase) -> None:
    if case.system.getNumForces() > MAX_GROUPS:
        raise ValueError("there are too many forces to tell apart")
    for group, force in enumerate(case.system.getForces()):
        force.setForceGroup(group)
        if class_of(force).startswith("Custom"):
            force.setName(f"{force.getName()} {group}")
    case.system.setDefaultPeriodicBoxVectors(*case.frames[0].box)
    for frame in [] if case.singular else case.frames:
        check_steady(case.system, frame)
    results = [answers(case.system, shaken(frame, NUDGE_NM * case.singular)) for frame in case.frames]
    texts = {
        "system.xml.gz": mm.XmlSerializer.serialize(case.system),
        "frames.xyz.gz": "".join(xyz_text(frame.positions, frame.box) for frame in case.frames),
        "expected.json.gz": json.dumps({"description": case.description, "frames": results}, allow_nan=False),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (folder / name).write_bytes(gzip.compress(text.encode(), mtime=0))
