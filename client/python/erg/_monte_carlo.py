"""Monte Carlo: a kept state, trials of the caller's moves, and sweeps inside the daemon."""

import contextlib
import ctypes
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self, TypedDict, Unpack

import numpy as np

from erg import _convert, _core
from erg._convert import Chosen, Flags, Floats, Progress, Values
from erg._handle import Handle
from erg._library import ENUMS, RECORDS, STRUCTS, array_of, c, struct, watcher
from erg._results import Chain, Chains, State, Status, plain


@dataclass(eq=False)
class Move:
    """One candidate for System.trials(). The four class methods make them."""

    kind: str
    subject: Any
    positions: Values = None

    @classmethod
    def atoms(cls, atoms: Chosen, positions: Values) -> Self:
        return cls("atoms", atoms, positions)

    @classmethod
    def insert(cls, molecule: int, positions: Values) -> Self:
        return cls("insert", molecule, positions)

    @classmethod
    def delete(cls, molecule: int) -> Self:
        return cls("delete", molecule)

    @classmethod
    def box(cls, box: Values, positions: Values = None) -> Self:
        """With no positions, each molecule moves rigidly."""
        return cls("box", box, positions)


class SweepOptions(TypedDict, total=False):
    """docs/sweeps.md has their meanings and defaults. `fixed` names molecules."""

    seed: int
    translation: Values
    rotation: Values
    volume_interval: int
    pressure: Values
    volume_step: float
    fixed: Chosen
    progress: Progress


class MonteCarlo(Handle):
    def _molecule_sizes(self) -> list[int]:
        if not self._sizes:
            self._sizes = np.bincount(self._model.molecules).tolist()
        return self._sizes

    def _molecule(self, given: int) -> int:
        return _convert.whole(given, "the molecule", len(self._molecule_sizes()))

    def _molecule_mask(self, chosen: Chosen, what: str) -> Flags | None:
        count = len(self._molecule_sizes())
        return None if chosen is None else _convert.mask(_convert.indices(chosen, count, what), count)

    def set_state(self, positions: Values, box: Values = None, present: Chosen = None) -> float:
        """Sets the state that trials and sweeps start from, and returns its energy.

        `present` lists the molecules that are there, or is a mask of them; None is all. A State brings all three.
        """
        if isinstance(positions, State) and present is None:
            present = positions.present
        positions, box = self._frame(positions, box)
        flags, energy = self._molecule_mask(present, "molecules"), ctypes.c_double()
        status = self._keep({"may_have_state": True}, c.set_state, positions, box, flags, ctypes.byref(energy))
        if status == Status.INVALID:
            raise ValueError("a coordinate is not finite, or is too large; the system keeps the state that it had")
        return energy.value

    def get_state(self) -> State:
        """A copy of the state, with its running energy."""
        positions, box, energy = np.empty((self._atoms, 3)), np.zeros((3, 3)), ctypes.c_double()
        present = np.empty(len(self._molecule_sizes()), np.bool_)
        self._call(c.get_state, positions, box, present, ctypes.byref(energy))
        return State(positions, box if self._periodic else None, present, energy.value)

    def _move(self, move: Move) -> Any:
        if not isinstance(move, Move):
            raise TypeError(f"a move must be an erg.Move, not {type(move).__name__}")
        members: dict[str, Any]
        if move.kind == "atoms":
            atoms = self._model._indices(move.subject, "atoms")
            members = {"count": len(atoms), "atoms": atoms, "positions": _convert.frame(move.positions, len(atoms))}
        elif move.kind == "box":
            positions = None if move.positions is None else _convert.frame(move.positions, self._atoms)
            members = {"box": _convert.box(move.subject), "positions": positions}
        else:
            members = {"molecule": (molecule := self._molecule(move.subject))}
            if move.kind == "insert":
                members["positions"] = _convert.frame(move.positions, self._sizes[molecule])
        return struct("move", kind=ENUMS["move_kind"][f"move_{move.kind}"], **members)

    def trials(self, moves: Iterable[Move]) -> Floats:
        """The change of energy for each of many candidates, all from the state."""
        moves = list(moves)
        changes = np.empty(len(moves))
        parts = [(move.subject, move.positions) for move in moves if type(move) is Move and move.kind == "atoms"]
        if len(parts) < len(moves) or _core.trials(self._resource, self._atoms, parts, changes) is NotImplemented:
            self._call(c.trial, array_of("move", [self._move(move) for move in moves]), len(moves), changes)
        return changes

    def _trial(self, move: Move) -> float:
        return float(self.trials([move])[0])

    def trial(self, atoms: Chosen, positions: Values) -> float:
        """The change of energy if those atoms went to those positions: +infinity for a clash. commit() accepts it."""
        change = _core.trial(self._resource, atoms, positions)
        return self._trial(Move.atoms(atoms, positions)) if change is NotImplemented else change

    def trial_insert(self, molecule: int, positions: Values) -> float:
        """The same, if an absent molecule appeared there."""
        change = (
            NotImplemented if positions is None else _core.exchange(self._resource, self._sizes, molecule, positions)
        )
        return self._trial(Move.insert(molecule, positions)) if change is NotImplemented else change

    def trial_delete(self, molecule: int) -> float:
        """The same, if a molecule went."""
        change = _core.exchange(self._resource, self._sizes, molecule, None)
        return self._trial(Move.delete(molecule)) if change is NotImplemented else change

    def trial_box(self, box: Values, positions: Values = None) -> float:
        """The same, for another box. With no positions, each molecule moves rigidly."""
        return self._trial(Move.box(box, positions))

    def commit(self, candidate: int = 0) -> None:
        """Makes one candidate of the last trial the state. To reject, do nothing."""
        if _core.commit(self._resource, candidate) is NotImplemented:
            self._call(c.commit, _convert.whole(candidate, "the candidate"))

    def widom(self, molecule: int, positions: Values) -> Floats:
        """The change for inserting an absent molecule at each of many places, of shape (places, its atoms, 3)."""
        molecule = self._molecule(molecule)
        places = _convert.floats(positions, "positions", "nm")
        if self._sizes[molecule] == 1 and places.ndim == 2:
            places = places[:, None]
        changes = np.empty(_convert.frames(places, self._sizes[molecule]).shape[:-2])
        self._call(c.widom, molecule, changes.size, places, changes)
        result: Floats = plain(changes)
        return result

    def _sweep(self, moves: int, temperature: Values, options: SweepOptions) -> Any:
        if unknown := options.keys() - SweepOptions.__annotations__:
            raise TypeError(f"unknown option {unknown.pop()!r}; expected {', '.join(SweepOptions.__annotations__)}")
        return struct(
            "sweep_request",
            moves=_convert.whole(moves, "moves"),
            seed=_convert.whole(options.get("seed", 0), "seed", 2**64),
            temperature=_convert.number(temperature, "temperature", "K"),
            translation=_convert.number(options.get("translation", 0.0), "translation", "nm"),
            rotation=_convert.number(options.get("rotation", 0.0), "rotation", "rad"),
            volume_interval=_convert.whole(options.get("volume_interval", 0), "volume_interval", 2**32),
            pressure=_convert.number(options.get("pressure", 0.0), "pressure", "bar"),
            volume_step=_convert.number(options.get("volume_step", 0.0), "volume_step"),
            fixed=self._molecule_mask(options.get("fixed"), "fixed molecules"),
            watcher=watcher(options.get("progress")),
        )

    def sweep(self, moves: int, temperature: Values, **options: Unpack[SweepOptions]) -> Chain:
        """Makes Metropolis moves of whole molecules on the state. `progress` may raise StopIteration to end early."""
        sweep, chain = self._sweep(moves, temperature, options), STRUCTS["chain"]()
        with contextlib.suppress(StopIteration):
            self._call(c.sweep, ctypes.byref(sweep), ctypes.byref(chain))
        return Chain(chain.moves, chain.accepted, chain.volumes_accepted, chain.energy)

    def sweep_chains(
        self,
        start: Chains | Values,
        moves: int,
        temperature: Values,
        boxes: Values = None,
        **options: Unpack[SweepOptions],
    ) -> Chains:
        """Sweeps an independent chain from each frame, or goes on with earlier Chains. The state is left alone."""
        sweep, earlier = self._sweep(moves, temperature, options), start if isinstance(start, Chains) else None
        positions, boxes, shape = self._frames(start, boxes)
        if boxes is None and sweep.volume_interval:
            positions, boxes, shape = self._frames(positions, self._model.box)
        positions, boxes = positions.copy(), None if boxes is None else boxes.copy()
        counts = np.zeros(shape, RECORDS["chain"])
        for name in Chain._fields if earlier else ():
            counts[name] = getattr(earlier, name)
        chains = struct("chains", count=counts.size, positions=positions, boxes=boxes, chains=counts)
        with contextlib.suppress(StopIteration):
            self._call(c.sweep_chains, ctypes.byref(sweep), ctypes.byref(chains))
        boxes = None if boxes is None else boxes.reshape(*shape, 3, 3)
        return Chains(positions, boxes, *(plain(counts[name].copy()) for name in Chain._fields))
