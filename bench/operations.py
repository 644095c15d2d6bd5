"""Each operation, as the same work put to each interface: C, the socket, the command and Python."""

import gzip
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import trajectories
from harness import Case
from loops import Call, make_call

import erg
from erg._library import STRUCTS, array_of, struct

VARIANTS = 4  # of the input, which the calls take in turn
NOISE_NM = 5e-4
BATCH_ATOMS = 200_000
STATES = 32
CANDIDATES = 64
MOVES = 100
KELVIN = 300
STEPS = 10
GROUPS = 8
POSES = 256
WITHIN_NM = 0.4
MOST_FILE_BYTES = 1 << 28


@dataclass
class Work:
    """The first five have an item for each variant. The first number of the answer shows that the interfaces agree."""

    function: str  # of loops.c
    calls: list[Call]
    messages: list[dict[str, Any]]
    inputs: Sequence[Any]
    python: Callable[[Any], Any]  # gives that number, or an array that starts with it
    answer: Any  # where C leaves it
    reply_key: str
    command: Callable[[int], list[object]] | None  # for so many calls' worth
    most_calls: int = 1 << 30  # of the command
    opening: dict[str, Any] = field(default_factory=dict)  # further keys of the socket's `open`
    setting_up: str | None = None  # an op that takes the first frame


class Trajectory:
    """A DCD file that grows on demand, by repeating some frames."""

    def __init__(self, path: Path, frames: Any, box: Any) -> None:
        self.path, self.frames = path, 0
        header, self.records = trajectories.dcd(frames.tolist(), (1, 1, 1) if box is None else tuple(box.diagonal()))
        self.most_frames = MOST_FILE_BYTES // len(self.records[0])
        path.write_bytes(header)

    def first(self, count: int) -> list[object]:
        with self.path.open("ab") as file:
            file.writelines(self.records[k % len(self.records)] for k in range(self.frames, count))
        self.frames = max(self.frames, count)
        return [self.path, "--frames", f":{count}"]


class Subject:
    """A case, with the inputs that the operations share. What moves, or is the ligand, is its last molecule."""

    def __init__(self, case: Case, folder: Path) -> None:
        self.name, self.folder, self.atoms = case.name, folder, case.atoms
        text = gzip.decompress(case.files[0].read_bytes()).decode()
        self.file, self.file_with_lambda = folder / "system.xml", folder / "lambda.xml"
        self.file.write_text(text)
        model = erg.Model.read(self.file)
        with erg.Reader(case.files[1], model) as reader:
            first = reader.read(1)
        self.frame, self.chance = first.positions[0], np.random.default_rng(1)
        self.frames = self.noisy(self.frame, VARIANTS)
        self.ligand = np.flatnonzero(model.molecules == model.molecules[-1]).astype(np.int32)
        self.trajectory = Trajectory(folder / "frames.dcd", self.frames, model.box if model.periodic else None)
        offsets = "".join(f'<Offset eps="0" parameter="lambda" particle="{k}" q=".1" sig="0"/>' for k in self.ligand)
        lists = '<GlobalParameters><Parameter default="0" name="lambda"/></GlobalParameters>'
        lists += f"<ParticleOffsets>{offsets}</ParticleOffsets>"
        self.file_with_lambda.write_text(re.sub(r"<GlobalParameters/>\s*<ParticleOffsets/>", lists, text, count=1))

    def noisy(self, positions: Any, *counts: int) -> Any:
        return positions + self.chance.uniform(-NOISE_NM, NOISE_NM, (*counts, *positions.shape))

    def on_frames(self, name: str, *options: object, frames: int = 1, file: Path | None = None) -> dict[str, Any]:
        """The members of Work for a command that reads so many frames for each call."""
        return {
            "command": lambda calls: [name, file or self.file, *self.trajectory.first(calls * frames), *options],
            "most_calls": self.trajectory.most_frames // frames,
        }

    def messages(self, op: str, **keys: object) -> list[dict[str, Any]]:
        return [{"op": op, "positions": frame, **keys} for frame in self.frames]


def energy(s: Subject, system: erg.System) -> Work:
    answer = np.empty(1)
    calls = [make_call(frame, answer) for frame in s.frames]
    command = s.on_frames("eval", "--json")
    return Work("energy", calls, s.messages("evaluate"), s.frames, system.energy, answer, "energies", **command)


def forces(s: Subject, system: erg.System) -> Work:
    answer = np.empty(1 + 3 * s.atoms)
    calls, messages = [make_call(frame, answer, 1) for frame in s.frames], s.messages("evaluate", forces=True)
    command = s.on_frames("eval", "--json", "--forces")
    return Work(
        "energy", calls, messages, s.frames, lambda x: system.energy_and_forces(x)[0], answer, "energies", **command
    )


def evaluations(inputs: Any, frames: int, answer: Any, **members: object) -> list[Call]:
    return [make_call(struct("request", frames=frames, positions=x, energies=answer, **members)) for x in inputs]


def virial(s: Subject, system: erg.System) -> Work:
    answer, messages = np.empty(1), s.messages("evaluate", virials=True)
    calls, command = evaluations(s.frames, 1, answer, virials=np.empty(9)), s.on_frames("eval", "--json", "--virial")
    return Work(
        "evaluate",
        calls,
        messages,
        s.frames,
        lambda x: system.evaluate(x, virial=True).energy,
        answer,
        "energies",
        **command,
    )


def batch(s: Subject, system: erg.System) -> Work:
    frames = max(BATCH_ATOMS // s.atoms, 2)
    inputs, answer = s.noisy(s.frame, VARIANTS, frames), np.empty(frames)
    messages = [{"op": "evaluate", "positions": x, "frames": frames} for x in inputs]
    calls, command = evaluations(inputs, frames, answer), s.on_frames("eval", "--json", frames=frames)
    return Work("evaluate", calls, messages, inputs, system.energies, answer, "energies", **command)


def matrix(s: Subject, system: erg.System) -> Work:
    """It varies the model's last parameter."""
    values, answer = np.tile(list(system.parameters.values()), (STATES, 1)), np.empty(STATES)
    values[:, -1], file = np.linspace(0, 1, STATES), s.folder / "states.json"
    states = [{list(system.parameters)[-1]: value} for value in values[:, -1].tolist()]
    file.write_text(json.dumps(states))
    calls, messages = (
        evaluations(s.frames, 1, answer, parameters=values, states=STATES),
        s.messages("evaluate", states=states),
    )
    command = s.on_frames("matrix", "--states", file, "--json", file=s.file_with_lambda)
    return Work(
        "evaluate", calls, messages, s.frames, lambda x: system.matrix(x, values), answer, "energies", **command
    )


def trials(s: Subject, system: erg.System, count: int) -> Work:
    places, answer = s.noisy(s.frame[s.ligand], VARIANTS, count), np.empty(count)
    system.set_state(s.frame)
    moves = ([struct("move", count=len(s.ligand), atoms=s.ligand, positions=x) for x in some] for some in places)
    calls = [make_call(array_of("move", some), answer, count) for some in moves]
    messages = [{"op": "trial", "moves": [{"atoms": s.ligand, "positions": x, "candidates": count}]} for x in places]
    inputs = [[erg.Move.atoms(s.ligand, x) for x in some] for some in places] if count > 1 else places[:, 0]
    python: Callable[[Any], Any] = system.trials if count > 1 else lambda x: system.trial(s.ligand, x)
    return Work(
        "trial",
        calls,
        messages,
        inputs,
        python,
        answer,
        "changes",
        None,
        opening={"use": "trials"},
        setting_up="set_state",
    )


def sweep(s: Subject, system: erg.System) -> Work:
    moved, chain = np.empty_like(s.frame), np.zeros(1, STRUCTS["chain"])
    settings = {"moves": MOVES, "seed": 1, "temperature": KELVIN}
    request, chains = struct("sweep_request", **settings), struct("chains", count=1, positions=moved, chains=chain)
    options = "--temperature", KELVIN, "--seed", 1, "--out", "-"
    return Work(
        "sweep",
        [make_call(request, chains, renew=(frame, moved)) for frame in s.frames],
        s.messages("sweep", **settings),
        s.frames,
        lambda x: system.sweep_chains(x, MOVES, KELVIN, seed=1).energy,
        chain["energy"],
        "energies",
        lambda calls: ["mc", s.file, *s.trajectory.first(1), "--moves", calls * MOVES, "--every", MOVES, *options],
        opening={"use": "sweeps"},
    )


def minimise(s: Subject, system: erg.System) -> Work:
    moved, minimum = np.empty_like(s.frame), np.zeros(1, STRUCTS["minimum"])
    request = struct("minimization", frames=1, positions=moved, most_steps=STEPS, minima=minimum)
    return Work(
        "minimize",
        [make_call(request, renew=(frame, moved)) for frame in s.frames],
        s.messages("minimize", most_steps=STEPS),
        s.frames,
        lambda x: system.minimize(x, max_steps=STEPS).energy,
        minimum["energy"],
        "energies",
        **s.on_frames("minimize", "--steps", STEPS, "--out", "-"),
        opening={"use": "minima"},
    )


def groups(s: Subject, system: erg.System) -> Work:
    group_of, pairs = np.arange(s.atoms, dtype=np.int32) * GROUPS // s.atoms, np.empty(GROUPS**2, STRUCTS["group_pair"])
    outputs = {"totals": np.empty(1), "pairs": pairs, "room": len(pairs), "counts": np.empty(1, np.uintp)}
    members = (np.flatnonzero(group_of == group) for group in range(GROUPS))
    options = [f"--group=index {atoms[0]} to {atoms[-1]}" for atoms in members]
    return Work(
        "groups",
        [
            make_call(struct("group_request", frames=1, positions=x, groups=GROUPS, group_of=group_of, **outputs))
            for x in s.frames
        ],
        s.messages("groups", group_of=group_of),
        s.frames,
        lambda x: system.groups(x, by=group_of).energies,
        pairs["energy"],
        "energies",
        **s.on_frames("groups", "--json", *options),
        opening={"use": "groups"},
    )


def poses(s: Subject, system: erg.System) -> Work:
    inputs, answer = s.noisy(s.frame[s.ligand], VARIANTS, POSES), np.empty(POSES)
    system.set_ligand(s.ligand)
    system.set_receptor(s.frame)
    file = Trajectory(s.folder / "poses.dcd", inputs[0], None)
    options = "--ligand", f"index {s.ligand[0]} to {s.ligand[-1]}", "--json", "--poses"
    return Work(
        "score",
        [
            make_call(struct("poses", count=POSES, positions=x, interactions=answer, internals=np.empty(POSES)))
            for x in inputs
        ],
        [{"op": "score", "positions": x, "poses": POSES} for x in inputs],
        inputs,
        lambda x: system.score(x).interaction,
        answer,
        "interactions",
        lambda calls: ["score", s.file, s.trajectory.first(1)[0], *options, *file.first(calls * POSES)],
        file.most_frames // POSES,
        {"use": "poses", "ligand": s.ligand},
        "set_receptor",
    )


def contacts(s: Subject, system: erg.System) -> Work:
    pairs = np.empty(2 * system.count_contacts(s.frame, within=WITHIN_NM), STRUCTS["contact"])
    return Work(
        "contacts",
        [make_call(struct("contact_search", positions=x, within=WITHIN_NM), pairs, len(pairs)) for x in s.frames],
        s.messages("contacts", within=WITHIN_NM),
        s.frames,
        lambda x: system.contacts(x, within=WITHIN_NM).distances,
        pairs["distance"],
        "distances",
        **s.on_frames("contacts", "--within", WITHIN_NM, "--csv"),
        opening={"use": "contacts"},
    )


OPERATIONS: dict[str, Callable[[Subject, erg.System], Work]] = {
    "energy": energy,
    "forces": forces,
    "virial": virial,
    "batch": batch,
    "matrix": matrix,
    "trial": lambda s, system: trials(s, system, 1),
    "candidates": lambda s, system: trials(s, system, CANDIDATES),
    "sweep": sweep,
    "minimise": minimise,
    "groups": groups,
    "poses": poses,
    "contacts": contacts,
}
LEGEND = (
    f"batch: {BATCH_ATOMS:,} atoms in all. matrix: {STATES} states. candidates: {CANDIDATES}. sweep: {MOVES} moves. "
    f"minimise: {STEPS} steps. groups: {GROUPS}. poses: {POSES}. contacts: {WITHIN_NM} nm"
)
