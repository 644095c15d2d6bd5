"""Minima, contacts and the energies of groups."""

import contextlib
import ctypes
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from erg import _convert, _core, _errors
from erg._convert import Chosen, Integers, Progress, Values
from erg._handle import Handle
from erg._library import DEFINES, ENUMS, RECORDS, STRUCTS, c, struct, watcher
from erg._results import Contact, Contacts, GroupEnergies, Minima, Status, columns, plain

_PARTS = [name.removeprefix("group_") for name in ENUMS["group_part"]][:-1]
_NO_GROUP = int(DEFINES["NO_GROUP"])
_PAIRS_A_GROUP = 128  # a first guess, which liquids do not pass at the usual cutoffs


def _check_frame(status: int) -> None:
    if status == Status.INVALID:
        raise ValueError("a coordinate is not finite, or is too large")


class Analysis(Handle):
    def minimize(
        self,
        positions: Values,
        boxes: Values = None,
        *,
        tolerance: Values = 10.0,
        max_steps: int = 0,
        frozen: Chosen = None,
        progress: Progress = None,
    ) -> Minima:
        """Takes a copy of each frame down to a minimum, within the model's constraints.

        `tolerance` is of the RMS force, and `max_steps` 0 is no limit. `progress` may raise StopIteration to end early.
        """
        positions, boxes, shape = self._frames(positions, boxes)
        positions, minima = positions.copy(), np.zeros(shape, RECORDS["minimum"])
        minimization = struct(
            "minimization",
            frames=minima.size,
            positions=positions,
            boxes=boxes,
            frozen=self._mask(frozen, "frozen atoms"),
            tolerance=_convert.number(tolerance, "tolerance", "kJ/mol/nm"),
            most_steps=_convert.whole(max_steps, "max_steps", 2**32),
            minima=minima,
            watcher=watcher(progress),
        )
        with contextlib.suppress(StopIteration):
            self._call_on(c.minimize, minimization)
        found = {name: plain(minima[name].copy()) for name in ("energy", "rms_force", "steps", "status")}
        boxes = None if boxes is None else boxes.reshape(*shape, 3, 3).copy()
        return Minima(positions, boxes, converged=plain(minima["converged"].astype(np.bool_)), **found)

    def _search(
        self, positions: Values, box: Values, within: Values, above: Values, first: Chosen, second: Chosen
    ) -> Any:
        if within is None and above is None:
            raise TypeError("give a distance as `within`, an energy as `above`, or both")
        positions, box = self._frame(positions, box)
        return struct(
            "contact_search",
            positions=positions,
            box=box,
            within=None if within is None else _convert.number(within, "within", "nm"),
            by_energy=above is not None,
            above=None if above is None else _convert.number(above, "above", "kJ/mol"),
            first=self._mask(first, "first"),
            second=self._mask(second, "second"),
        )

    def contacts(
        self,
        positions: Values,
        box: Values = None,
        *,
        within: Values = None,
        above: Values = None,
        first: Chosen = None,
        second: Chosen = None,
        energies: bool = False,
        each: Callable[[Contacts], object] | None = None,
    ) -> Contacts:
        """One frame's pairs that are `within` a distance, `above` an energy, or both, with an atom of each selection.

        With `each`, the list goes to that function in parts, and the one returned is empty.
        """
        search, energies = self._search(positions, box, within, above, first, second), energies or above is not None

        def room(count: int) -> Contacts:
            return Contacts(np.empty((count, 2), np.int32), np.empty(count), np.empty(count) if energies else None)

        found = room(0)

        def take(address: int) -> None:
            nonlocal found
            part = STRUCTS["contact_part"].from_address(address)
            if not each and not part.before:
                found = room(part.total)
            to, first = (room(part.count), 0) if each else (found, part.before)
            _core.split_contacts(address, first, to.pairs, to.distances, to.energies)
            if each:
                each(to)

        _check_frame(self._call(c.contacts_in_place, ctypes.byref(search), bool(energies), _core.RELAY_PART, id(take)))
        return found

    def count_contacts(
        self,
        positions: Values,
        box: Values = None,
        *,
        within: Values = None,
        above: Values = None,
        first: Chosen = None,
        second: Chosen = None,
    ) -> int:
        """How many pairs contacts() would list."""
        search, count = self._search(positions, box, within, above, first, second), ctypes.c_size_t()
        _check_frame(self._call(c.contacts, ctypes.byref(search), 0, None, None, ctypes.byref(count)))
        return count.value

    def worst_pair(self, positions: Values, box: Values = None) -> Contact | None:
        """The pair most to blame for a clash, if a pair is."""
        pair = STRUCTS["contact"]()
        found = self._call(c.worst_pair, *self._frame(positions, box), ctypes.byref(pair))
        return Contact(pair.i, pair.j, pair.distance) if found else None

    def _group_of(self, by: Any) -> tuple[Integers, int]:
        """Each atom's group, and how many there are."""
        if isinstance(by, str):
            if by not in ("residue", "molecule"):
                raise ValueError(f'`by` may be "residue" or "molecule"; give a selection in a list, as [{by!r}]')
            by = self._model.residues if by == "residue" else self._model.molecules
        whole_numbers = type(by) is np.ndarray and by.ndim == 1 and by.dtype.kind in "iu"
        if whole_numbers or all(issubclass(kind, int | np.integer) for kind in set(map(type, by))):
            group_of = _convert.integers(by, "groups")
            if group_of.shape != (self._atoms,):
                raise ValueError(f"`by` must have a group for each of {self._atoms} atoms, not shape {group_of.shape}")
            return group_of, max(int(group_of.max()) + 1, 0)
        group_of = np.full(self._atoms, _NO_GROUP, np.int32)
        for group, chosen in enumerate(by):
            atoms = self._model._indices(chosen, f"group {group}")
            if (taken := atoms[group_of[atoms] != _NO_GROUP]).size:
                raise ValueError(f"atom {taken[0]} is in both group {group_of[taken[0]]} and group {group}")
            group_of[atoms] = group
        return group_of, len(by)

    def groups(
        self,
        positions: Values,
        boxes: Values = None,
        *,
        by: str | Sequence[Chosen] | Integers | None = None,
        atom_energies: bool = False,
        progress: Progress = None,
    ) -> GroupEnergies:
        """Splits each frame's energy among pairs of groups, and among the atoms.

        `by` is "residue", "molecule", a list with a selection or the atoms of each group, or each atom's group, with
        -1 for none.
        """
        if by is None and not atom_energies:
            raise TypeError("give the groups as `by`, or ask for atom_energies")
        positions, boxes, shape = self._frames(positions, boxes)
        group_of, groups = (None, 0) if by is None else self._group_of(by)
        frames = math.prod(shape)
        totals, remainders, statuses = np.empty(shape), np.empty(shape), np.empty(shape, np.int32)
        counts, by_atom = np.zeros(frames, np.uintp), np.empty((*shape, self._atoms)) if atom_energies else None
        room = frames * min(groups, self._atoms) * min(groups + 1, 2 * _PAIRS_A_GROUP) // 2
        while True:
            pairs = np.empty(room, RECORDS["group_pair"])
            request = struct(
                "group_request",
                frames=frames,
                positions=positions,
                boxes=boxes,
                groups=groups,
                group_of=group_of,
                totals=totals,
                remainders=remainders,
                statuses=statuses,
                pairs=pairs,
                room=room,
                counts=counts,
                atom_energies=by_atom,
                watcher=watcher(progress),
            )
            try:
                self._call_on(c.groups, request)
                break
            except _errors.InputError:
                if counts.sum() <= room:
                    raise
                room = int(counts.sum())
        pairs = pairs[: int(counts.sum())]
        return GroupEnergies(
            plain(totals),
            plain(remainders),
            plain(statuses),
            by_atom,
            np.repeat(np.arange(frames, dtype=np.int32), counts.astype(np.intp)),
            np.stack([pairs["a"], pairs["b"]], axis=1),
            pairs["energy"].copy(),
            columns(_PARTS, pairs["parts"].copy()),
        )
