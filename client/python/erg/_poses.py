"""A ligand and its receptor, which is every other atom."""

import copy
import ctypes
import os

import numpy as np

from erg import _convert
from erg._convert import Chosen, Floats, Integers, Progress, Values
from erg._handle import Handle
from erg._library import c, struct, watcher
from erg._reader import Frames, Reader
from erg._results import Binding, Scores, columns, plain


def _positions_of(poses: Values, atoms: int) -> Floats:
    if isinstance(poses, str | os.PathLike):
        with Reader(poses, atoms, ignore_boxes=True) as reader:
            poses = reader.read()
    if isinstance(poses, Frames):
        return _convert.frames(poses.positions, atoms, "poses")
    return _convert.frames(poses.xyz if hasattr(poses, "unitcell_vectors") else poses, atoms, "poses")


class Poses(Handle):
    def set_ligand(self, atoms: Chosen) -> None:
        """Names the ligand, which is whole molecules in rising order, and forgets any receptor."""
        chosen = self._model._indices(atoms, "the ligand")
        self._keep({"ligand": chosen, "receptor": None}, c.set_ligand, len(chosen), chosen)

    def _ligand(self) -> Integers:
        if self._recipe.ligand is None:
            raise ValueError("the system has no ligand yet: call set_ligand() first")
        return self._recipe.ligand

    def set_receptor(self, positions: Values, box: Values = None) -> float:
        """Takes a whole frame, whose ligand is ignored, and returns the energy of the receptor alone."""
        self._ligand()
        receptor, energy = copy.deepcopy(self._frame(positions, box)), ctypes.c_double()
        self._keep({"receptor": receptor}, c.set_receptor, *receptor, ctypes.byref(energy))
        return energy.value

    def score(self, poses: Values, *, forces: bool = False, progress: Progress = None) -> Scores:
        """Scores poses of shape (poses, the ligand's atoms, 3), or a file of them, against the receptor."""
        with self._resource:  # Another thread might change the ligand's size.
            poses = _positions_of(poses, len(self._ligand()))
            shape = poses.shape[:-2]
            interactions, internals, statuses = np.empty(shape), np.empty(shape), np.empty(shape, np.int32)
            on_ligand = np.empty(poses.shape) if forces else None
            request = struct(
                "poses",
                count=interactions.size,
                positions=poses,
                interactions=interactions,
                internals=internals,
                statuses=statuses,
                forces=on_ligand,
                watcher=watcher(progress),
            )
            self._call_on(c.score, request)
        return Scores(plain(interactions), plain(internals), plain(statuses), on_ligand)

    def binding_energies(self, positions: Values, boxes: Values = None, *, progress: Progress = None) -> Binding:
        """The ligand's interaction energy in whole frames, each with a receptor of its own."""
        self._ligand()
        positions, boxes, shape = self._frames(positions, boxes)
        names = self._model._texts(c.binding_term_name)
        interactions, statuses, terms = np.empty(shape), np.empty(shape, np.int32), np.empty((*shape, len(names)))
        request = struct(
            "complexes",
            frames=interactions.size,
            positions=positions,
            boxes=boxes,
            interactions=interactions,
            statuses=statuses,
            terms=terms,
            watcher=watcher(progress),
        )
        self._call_on(c.binding_energies, request)
        return Binding(plain(interactions), plain(statuses), columns(names, terms))
