"""What calls return. Each array has an axis for the frames, unless one frame was given by itself."""

import enum
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from erg._convert import Flags, Floats, Integers
from erg._library import ENUMS


class Status(enum.IntEnum):
    """What became of a frame. A clash has an energy of +infinity, and an invalid frame NaN."""

    OK = ENUMS["status"]["ok"]
    CLASH = ENUMS["status"]["clash"]
    INVALID = ENUMS["status"]["invalid"]


@dataclass(eq=False)
class Evaluation:
    """What was not asked for is None."""

    energy: Floats
    status: Integers
    forces: Floats | None
    virial: Floats | None
    terms: dict[str, Floats] | None
    derivatives: dict[str, Floats] | None

    def _map(self, change: Callable[[Any], Any]) -> "Evaluation":
        def changed(part: Any) -> Any:
            if isinstance(part, dict):
                return {name: change(array) for name, array in part.items()}
            return None if part is None else change(part)

        return Evaluation(*map(changed, vars(self).values()))


@dataclass(eq=False)
class Minima:
    positions: Floats
    boxes: Floats | None
    energy: Floats
    rms_force: Floats
    steps: Integers
    converged: Flags
    status: Integers


@dataclass(eq=False)
class State:
    """`box` is None for a system that is not periodic, and `present` has a flag for each molecule."""

    positions: Floats
    box: Floats | None
    present: Flags
    energy: float


class Chain(NamedTuple):
    """The counts since the state was set, and its running energy."""

    moves: int
    accepted: int
    volumes_accepted: int
    energy: float


@dataclass(eq=False)
class Chains:
    """Pass it to sweep_chains() again to go on."""

    positions: Floats
    boxes: Floats | None
    moves: Integers
    accepted: Integers
    volumes_accepted: Integers
    energy: Floats


@dataclass(eq=False)
class Contacts:
    """`pairs` has shape (contacts, 2)."""

    pairs: Integers
    distances: Floats
    energies: Floats | None


class Contact(NamedTuple):
    i: int
    j: int
    distance: float


@dataclass(eq=False)
class GroupEnergies:
    """The last four have a row for each pair of groups in each frame, and `frame` says in which."""

    total: Floats
    remainder: Floats
    status: Integers
    atom_energies: Floats | None
    frame: Integers
    pairs: Integers
    energies: Floats
    parts: dict[str, Floats]


@dataclass(eq=False)
class Scores:
    interaction: Floats
    internal: Floats
    status: Integers
    forces: Floats | None


@dataclass(eq=False)
class Binding:
    interaction: Floats
    status: Integers
    terms: dict[str, Floats]


def plain(array: Any) -> Any:
    """An array with no axes as a NumPy scalar."""
    return array[()]


def columns(names: Any, array: Any) -> dict[str, Any]:
    return {name: plain(array[..., column]) for column, name in enumerate(names)}
