"""Energies and forces: of one frame, of batches, and in many states."""

import copy
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from erg import _convert, _core
from erg._convert import Floats, Values
from erg._handle import Handle
from erg._library import c, struct
from erg._results import Evaluation, plain


def finished(answer: Evaluation) -> Evaluation:
    """A lone frame's numbers are arrays with no axes until they have been written."""
    if answer.energy.ndim:
        return answer
    if answer.terms or answer.derivatives:
        return answer._map(plain)
    return Evaluation(
        plain(answer.energy), plain(answer.status), answer.forces, answer.virial, answer.terms, answer.derivatives
    )


def _views(names: Any, array: Floats | None) -> dict[str, Floats] | None:
    return None if array is None else {name: array[..., column] for column, name in enumerate(names)}


class Energies(Handle):
    def _converted_energy(self, positions: Values, box: Values, forces: Floats | None) -> float:
        positions, box = self._frame(positions, box)
        with self._resource:
            energy = _core.energy(self._open(), self._atoms, positions, box, forces)
        if energy is NotImplemented:
            raise ValueError(f"`out` must be a writable, contiguous float64 array of shape ({self._atoms}, 3)")
        return energy

    def energy(self, positions: Values, box: Values = None) -> float:
        """One frame's energy in kJ/mol: +infinity for a clash, and NaN if a coordinate is not finite."""
        energy = _core.energy(self._resource, self._atoms, positions, box, None)
        return self._converted_energy(positions, box, None) if energy is NotImplemented else energy

    def energy_and_forces(
        self, positions: Values, box: Values = None, out: Floats | None = None
    ) -> tuple[float, Floats]:
        """The same, and the forces in kJ/mol/nm, which go to `out` if it is given."""
        forces = np.empty((self._atoms, 3)) if out is None else out
        energy = _core.energy(self._resource, self._atoms, positions, box, forces)
        return self._converted_energy(positions, box, forces) if energy is NotImplemented else energy, forces

    def forces(self, positions: Values, box: Values = None) -> Floats:
        """One frame's forces. With no energy to tell of a clash, whose forces are zeros, that is an error here."""
        energy, forces = self.energy_and_forces(positions, box)
        if not math.isfinite(energy):
            raise ValueError(f"the frame has no forces: it {'is a clash' if energy > 0 else 'is not finite'}")
        return forces

    def _parameter_rows(self, given: Values, count: int | None, what: str) -> Floats:
        """A row of all the parameters for each frame, or if `count` is None for each state that is given."""
        own = self._recipe.parameters
        if not own:
            raise ValueError(f"{what} were given, but the system has no global parameters")
        if isinstance(given, list | tuple) and given and isinstance(given[0], Mapping):
            names = dict.fromkeys(self._known(name) for row in given for name in row)
            given = {name: [row.get(name, own[name]) for row in given] for name in names or own}
        if isinstance(given, Mapping):
            values = {self._known(name): _convert.floats(value, name) for name, value in given.items()}
            lengths = {value.shape for value in values.values()} - {()}
            if len(lengths) > 1 or any(len(shape) > 1 for shape in lengths):
                raise ValueError(f"each of the {what} must be one number, or a list as long as the others")
            rows = np.empty((lengths.pop()[0] if lengths else 1, len(own)))
            for column, name in enumerate(own):
                rows[:, column] = values.get(name, own[name])
        else:
            rows = _convert.rows(_convert.floats(given, what), len(own), what)
        if count is None or len(rows) == count:
            return rows
        if len(rows) != 1:
            raise ValueError(f"there are {count} frames, but {what} for {len(rows)}")
        return np.repeat(rows, count, axis=0)

    def _request(
        self, positions: Values, boxes: Values, parameters: Values, asked: tuple[bool, ...], *, copies: bool
    ) -> tuple[Any, Evaluation]:
        positions, boxes, shape = self._frames(positions, boxes)
        frames, names = math.prod(shape), self._recipe.parameters
        unchanged = parameters is None or (isinstance(parameters, Mapping) and not parameters)
        parameters = None if unchanged else self._parameter_rows(parameters, frames, "parameters")
        if copies:
            positions, boxes, parameters = copy.deepcopy((positions, boxes, parameters))
        forces = np.empty((*shape, self._atoms, 3)) if asked[0] else None
        virials = np.empty((*shape, 3, 3)) if asked[1] else None
        terms = np.empty((*shape, len(self._terms))) if asked[2] else None
        derivatives = np.empty((*shape, len(names))) if asked[3] else None
        energies, statuses = np.empty(shape), np.empty(shape, np.int32)
        request = struct(
            "request",
            frames=frames,
            positions=positions,
            boxes=boxes,
            energies=energies,
            statuses=statuses,
            terms=terms,
            forces=forces,
            virials=virials,
            parameters=parameters,
            derivatives=derivatives if names else None,
        )
        answer = Evaluation(energies, statuses, forces, virials, _views(self._terms, terms), _views(names, derivatives))
        return request, answer

    def evaluate(
        self,
        positions: Values,
        boxes: Values = None,
        *,
        forces: bool = False,
        virial: bool = False,
        terms: bool = False,
        derivatives: bool = False,
        parameters: Values = None,
    ) -> Evaluation:
        """Evaluates any number of frames. `derivatives` are by the global parameters, as dU/dλ.

        `parameters` replaces some of the system's own for this call: by name, one value for all frames or one for each.
        """
        request, answer = self._request(
            positions, boxes, parameters, (forces, virial, terms, derivatives), copies=False
        )
        self._call_on(c.evaluate, request)
        return finished(answer)

    def energies(self, positions: Values, boxes: Values = None, *, parameters: Values = None) -> Floats:
        """Only the energies of evaluate()."""
        if parameters is None and type(positions) is np.ndarray and positions.shape[1:] == (self._atoms, 3):
            energies = np.empty(len(positions))
            if _core.energies(self._resource, self._atoms, positions, boxes, energies) is not NotImplemented:
                return energies
        return self.evaluate(positions, boxes, parameters=parameters).energy

    def matrix(self, positions: Values, states: Values, boxes: Values = None) -> Floats:
        """The energy of each frame in each state, with shape (frames, states).

        `states` maps names to lists of values, or is a list of such mappings to one value each.
        """
        positions, boxes, shape = self._frames(positions, boxes)
        rows = self._parameter_rows(states, None, "states")
        energies = np.empty((*shape, len(rows)))
        request = struct(
            "request",
            frames=math.prod(shape),
            positions=positions,
            boxes=boxes,
            energies=energies,
            parameters=rows,
            states=len(rows),
        )
        if len(rows):
            self._call_on(c.evaluate, request)
        return energies
