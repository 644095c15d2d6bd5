"""The base of System: a model, a handle on it, and the values that the handle has been given.

Those values are kept here too, so that a handle can be opened again with them: after unpickling, or in a child that
was forked while another thread was in a call.
"""

import ctypes
import math
import os
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import numpy as np

from erg import _convert, _foreign
from erg._client import Client
from erg._convert import Chosen, FilePath, Flags, Floats, Integers, Values
from erg._core import Resource, call, call_and_keep
from erg._library import Closable, c, choice, owner, text
from erg._model import Model
from erg._reader import Frames, Reader
from erg._results import Chains, Minima, State


@dataclass(eq=False)
class Recipe:
    """All that is needed to open the handle. No array in it is ever changed in place."""

    precision: str
    engine: str | None
    socket: str | None
    parameters: dict[str, float]
    timeout: float | None = None
    nonbonded: Floats | None = None
    ligand: Integers | None = None
    receptor: tuple[Floats, Floats | None] | None = None
    may_have_state: bool = False
    state: State | None = None  # only from a pickle, until the handle has it


def _timeout_ms(seconds: float) -> int:
    if seconds == 0:
        raise ValueError("a timeout of 0 would end every call; math.inf is no timeout")
    return -1 if seconds == math.inf else _convert.milliseconds(seconds)


class Handle(Closable):
    def _adopt(self, model: Model, recipe: Recipe) -> None:
        model._frozen = True
        self._model, self._recipe = model, recipe
        self._atoms, self._periodic, self._terms = model.n_atoms, model.periodic, model.terms
        self._resource = owner(c.close, fragile=True)
        self._closed = False
        self._in_flight: deque[Any] = deque()
        self._sizes: list[int] = []  # of the molecules, once they are needed

    def _open(self) -> Resource:
        """The handle, opened if need be. The caller holds its lock."""
        if self._resource.pointer:
            return self._resource
        if self._closed:
            raise ValueError("this system has been closed")
        recipe, handle = self._recipe, owner(c.close)
        precision = choice("precision", recipe.precision, "precision")
        with Client(recipe.socket, recipe.engine) as client:
            call(c.open, handle.slot, client._resource, self._model._resource, precision)
        if recipe.timeout is not None:
            call(c.set_timeout, handle, _timeout_ms(recipe.timeout))
        if recipe.nonbonded is not None:
            call(c.set_atoms, handle, self._atoms, np.arange(self._atoms, dtype=np.int32), recipe.nonbonded)
        if recipe.parameters:
            call(c.set_parameters, handle, np.array(list(recipe.parameters.values())))
        if recipe.ligand is not None:
            call(c.set_ligand, handle, len(recipe.ligand), recipe.ligand)
        if recipe.receptor is not None:
            call(c.set_receptor, handle, *recipe.receptor, None)
        if recipe.state is not None:
            call(c.set_state, handle, recipe.state.positions, recipe.state.box, recipe.state.present, None)
        self._found = client.socket, client.engine
        self._resource.replace(handle)
        recipe.state = None
        return self._resource

    def _call(self, function: Any, *arguments: object) -> Any:
        with self._resource:
            return call(function, self._open(), *arguments)

    def _call_on(self, function: Any, structure: Any) -> Any:
        return self._call(function, ctypes.byref(structure))

    def _keep(self, news: dict[str, Any], function: Any, *arguments: object) -> Any:
        """Makes a call that changes the handle, and notes the change in the recipe."""
        with self._resource:
            return call_and_keep(vars(self._recipe), news, function, self._open(), *arguments)

    def close(self) -> None:
        """Frees what the daemon holds for this system. Dropping the last reference does the same."""
        with self._resource:
            self._closed = True
            self._resource.replace(None)
            self._in_flight.clear()

    @property
    def model(self) -> Model:
        """The system's own copy, which cannot be changed."""
        return self._model

    @property
    def n_atoms(self) -> int:
        return self._atoms

    @property
    def precision(self) -> str:
        return self._recipe.precision

    def _daemon(self) -> tuple[str, str]:
        with self._resource:
            self._open()
            return self._found

    @property
    def socket(self) -> str:
        """The path of its daemon's socket."""
        return self._daemon()[0]

    @property
    def engine(self) -> str:
        """Its daemon's engine: "gpu" or "cpu"."""
        return self._daemon()[1]

    def set_timeout(self, seconds: float) -> None:
        """Bounds each wait for the daemon, in place of $ERG_TIMEOUT. math.inf is no bound."""
        self._keep({"timeout": seconds}, c.set_timeout, _timeout_ms(seconds))

    @property
    def parameters(self) -> Mapping[str, float]:
        """The present values of the global parameters."""
        return MappingProxyType(self._recipe.parameters)

    def _known(self, name: str) -> str:
        """The library's error lists the names that there are."""
        if name not in self._recipe.parameters:
            call(c.model_find_parameter, self._model._resource, text(name))
        return name

    def set_parameter(self, name: str, value: Values) -> None:
        self.set_parameters({name: value})

    def set_parameters(self, values: Mapping[str, Values] | None = None, /, **more: Values) -> None:
        """Sets some global parameters at once, for every later call. An error sets none."""
        given = {self._known(name): _convert.number(value, name) for name, value in {**(values or {}), **more}.items()}
        with self._resource:
            merged = self._recipe.parameters | given
            self._keep({"parameters": merged}, c.set_parameters, np.array(list(merged.values())))

    @property
    def nonbonded(self) -> Floats:
        """A copy of each atom's present charge, sigma and epsilon, without offsets."""
        changed = self._recipe.nonbonded
        return self._model.table("nonbonded")[1] if changed is None else changed.copy()

    def set_atoms(self, atoms: Chosen, charge: Values = None, sigma: Values = None, epsilon: Values = None) -> None:
        """Changes some atoms for every later call. Each value is one for each atom, one for all, or None to keep it."""
        chosen = self._model._indices(atoms, "atoms")
        with self._resource:
            table = self.nonbonded
            if not len(table):
                raise ValueError("the model has no nonbonded table, so its atoms have no values to change")
            columns = ("charge", charge, "e"), ("sigma", sigma, "nm"), ("epsilon", epsilon, "kJ/mol")
            for column, (name, given, unit) in enumerate(columns):
                if given is None:
                    continue
                values = _convert.floats(given, name, unit)
                if values.shape not in ((), chosen.shape):
                    raise ValueError(f"{name} must be one number or {len(chosen)}, but has shape {values.shape}")
                table[chosen, column] = values
            self._keep({"nonbonded": table} if len(chosen) else {}, c.set_atoms, len(chosen), chosen, table[chosen])

    def select(self, selection: str) -> Integers:
        """As Model.select()."""
        return self._model.select(selection)

    def _mask(self, atoms: Chosen, what: str) -> Flags | None:
        return None if atoms is None else _convert.mask(self._model._indices(atoms, what), self._atoms)

    def read(
        self,
        path: FilePath,
        frames: int | None = None,
        *,
        start: int = 0,
        stride: int = 1,
        ignore_boxes: bool = False,
        ignore_elements: bool = False,
    ) -> Frames:
        """A file's frames, or at most so many of them. A Reader takes a long file a batch at a time."""
        with Reader(path, self._model, ignore_boxes=ignore_boxes, ignore_elements=ignore_elements) as reader:
            reader.skip(start)
            return reader.read(frames, stride=stride)

    def _unbundle(self, positions: Values, boxes: Values) -> tuple[Values, Values]:
        """Some things bring their boxes along. Those that the caller gives come first."""
        if type(positions) is np.ndarray:
            return positions, boxes
        own = None
        if isinstance(positions, str | os.PathLike):
            positions = self.read(positions, ignore_boxes=boxes is not None)
        elif isinstance(positions, Iterator):
            positions = list(positions)
        if isinstance(positions, list | tuple) and positions and _foreign.is_a(positions[0], "State"):
            positions = [Frames(*self._unbundle(state, None)) for state in positions]
        if isinstance(positions, list | tuple) and positions and isinstance(positions[0], Frames):
            own = None if all(frame.boxes is None for frame in positions) else [frame.boxes for frame in positions]
            positions = [frame.positions for frame in positions]
        elif isinstance(positions, Frames | Minima | Chains):
            positions, own = positions.positions, positions.boxes
        elif isinstance(positions, State):
            positions, own = positions.positions, positions.box
        elif _foreign.is_a(positions, "State"):
            positions, own = positions.getPositions(asNumpy=True), positions.getPeriodicBoxVectors(asNumpy=True)
        elif hasattr(positions, "unitcell_vectors"):  # a trajectory of MDTraj's
            positions, own = positions.xyz, positions.unitcell_vectors
            if own is None and boxes is None and self._periodic:
                raise ValueError("the trajectory has no boxes; give some, or pass its xyz to use the system's own")
        return positions, own if boxes is None and self._periodic else boxes

    def _frames(self, positions: Values, boxes: Values) -> tuple[Floats, Floats | None, tuple[int, ...]]:
        """Also gives the shape of an answer with a number for each frame."""
        positions, boxes = self._unbundle(positions, boxes)
        array = _convert.frames(positions, self._atoms)
        shape = array.shape[:-2]
        return array, None if boxes is None else _convert.boxes(boxes, math.prod(shape)), shape

    def _frame(self, positions: Values, box: Values) -> tuple[Floats, Floats | None]:
        positions, box = self._unbundle(positions, box)
        return _convert.frame(positions, self._atoms), _convert.box(box)
