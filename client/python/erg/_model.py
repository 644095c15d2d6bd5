"""Models: a force field applied to one set of atoms."""

import ctypes
import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from erg import _convert, _custom, _foreign
from erg._convert import Chosen, FilePath, Floats, Integers, Values
from erg._core import call
from erg._custom import Function
from erg._library import DEFINES, STRUCTS, c, call_for_bytes, choice, copy_from, owner, struct, text

_WARNING = "warning: "
_PERIODIC = int(DEFINES["PERIODIC"])


class Model:
    """A force field applied to one set of atoms. It needs no daemon.

    `Model(atoms)` has empty tables, for add() and its like to fill. Model.read() takes a file or an openmm.System.
    """

    def __init__(self, atoms: int) -> None:
        self._own()
        call(c.model_create, self._resource.slot, _convert.whole(atoms, "the number of atoms"))

    def _own(self) -> None:
        self._resource = owner(c.model_free)
        self._frozen = False

    @classmethod
    def read(
        cls,
        source: FilePath | Any,
        *,
        names: FilePath | Any = None,
        box: Values = None,
        method: str | None = None,
        cutoff: Values = 0.0,
        switch: Values = 0.0,
        pme: Sequence[Values] | None = None,
        implicit: str | None = None,
        salt: Values = 0.0,
    ) -> Self:
        """Reads an Amber prmtop, OpenMM System XML or a live openmm.System.

        `names` is as for read_names(), and `box` replaces the source's. The rest are for a prmtop, and mean what the
        options of `erg` do; `pme` is (alpha, nx, ny, nz).
        """
        if pme is not None and len(pme) != 4:
            raise ValueError("pme must be (alpha, nx, ny, nz)")
        options = struct(
            "read_options",
            method=None if method is None else text(method).decode().lower(),
            cutoff=_convert.number(cutoff, "cutoff", "nm"),
            switch_distance=_convert.number(switch, "switch", "nm"),
            pme_alpha=None if pme is None else _convert.number(pme[0], "alpha", "1/nm"),
            pme_grid=None if pme is None else tuple(_convert.whole(side, "a mesh's side", 2**31) for side in pme[1:]),
            implicit=None if implicit is None else text(implicit).decode().lower(),
            salt=_convert.number(salt, "salt", "mol/l"),
            box=_convert.box(box),
        )
        model = cls.__new__(cls)
        model._own()
        with _foreign.as_file(source, "System") as path:
            call(c.model_read_with, model._resource.slot, path, ctypes.byref(options))
        if names is not None:
            model.read_names(names)
        for note in model.notes:
            if note.startswith(_WARNING):
                warnings.warn(note.removeprefix(_WARNING), stacklevel=2)
        return model

    def __getstate__(self) -> bytes:
        return call_for_bytes(c.model_pack, self._resource, ctypes.c_size_t())

    def __setstate__(self, packed: bytes) -> None:
        self._own()
        call(c.model_unpack, self._resource.slot, packed, len(packed))

    def copy(self) -> Self:
        """One that can be changed by itself. The model must be complete and valid, as it must to be pickled."""
        model = type(self).__new__(type(self))
        model.__setstate__(self.__getstate__())
        return model

    def __repr__(self) -> str:
        return f"<erg.Model: {self.n_atoms} atoms; {', '.join(self.terms) or 'no terms'}>"

    def _change(self, function: Any, *arguments: object) -> Any:
        if self._frozen:
            raise ValueError("a system's model cannot change; change a copy(), and make another system of that")
        return call(function, self._resource, *arguments)

    def _view(self, table: str) -> Any:
        view = STRUCTS["table_view"]()
        call(c.model_table, self._resource, choice("table", table, "table"), ctypes.byref(view))
        return view

    def add(self, table: str, atoms: Values = None, values: Values = None, *, periodic: bool = False) -> None:
        """Appends rows to a table such as "bonds". One that has a row for each atom takes only `values`.

        A single row of `values` serves for all the rows of `atoms`.
        """
        view = self._view(table)
        if values is None or (atoms is None) != (view.width == 0):
            needs = f"{view.width} `atoms` and " if view.width else "no `atoms`, and "
            raise TypeError(f"a row of {table} has {needs}{view.columns} `values`")
        values = _convert.rows(_convert.floats(values, "values"), view.columns, f"the values of {table}")
        if atoms is not None:
            atoms = _convert.rows(_convert.integers(atoms, "atoms"), view.width, f"the atoms of {table}")
            if len(values) == 1:
                values = np.repeat(values, len(atoms), axis=0)
            if len(values) != len(atoms):
                raise ValueError(f"{table} got {len(atoms)} rows of atoms, but {len(values)} of values")
        flags = _PERIODIC if periodic else 0
        self._change(c.model_add, choice("table", table, "table"), len(values), atoms, values, flags)

    def table(self, table: str) -> tuple[Integers, Floats]:
        """Copies of a table's atoms and values, with a row each for each of its rows."""
        with self._resource:
            view = self._view(table)
            atoms = copy_from(view.atoms, (view.rows, view.width), np.int32)
            return atoms, copy_from(view.values, (view.rows, view.columns), np.float64)

    def set(self, *, box: Values = None, **settings: Values) -> None:
        """Changes the box, or settings as in `set(method="pme", cutoff=0.9)`."""
        for name, value in settings.items():
            setting = choice("setting", name, "setting")
            if name in ("method", "gb_form"):
                value = choice(name, value, name, "gb_")
            self._change(c.model_set, setting, _convert.number(value, name))
        if box is not None:
            self._change(c.model_set_box, _convert.box(box))

    def add_parameter(self, name: str, default: Values) -> int:
        """Declares a global parameter, and returns its index."""
        return int(self._change(c.model_add_parameter, text(name), _convert.number(default, name)))

    def add_custom(
        self,
        kind: str,
        energy: str,
        atoms: Values = None,
        parameters: Mapping[str, Values] | None = None,
        *,
        name: str | None = None,
        periodic: bool = False,
        functions: Mapping[str, Function] | None = None,
        sets: Sequence[Chosen] = (),
        weights: Sequence[Values] | None = None,
        method: str = "no_cutoff",
        cutoff: Values = 0.0,
        switch: Values = None,
        long_range_correction: bool = False,
        exclusions: Values = (),
        computed: Mapping[str, str] | None = None,
    ) -> None:
        """Adds a custom "bond", "angle", "torsion", "external", "nonbonded", "compound_bond" or "centroid_bond".

        `atoms` has a row for each bond, and `parameters` gives each name a value for each row, or one for all. `sets`
        are the centroids, which the rows then name, or two for each interaction group. `method` and what follows are
        a nonbonded force's own.
        """
        number = choice("custom_kind", kind, "kind", "custom_")
        rows = _custom.rows_of(kind.lower(), atoms, self.n_atoms)
        excluded = _convert.rows(_convert.integers(exclusions, "exclusions"), 2, "exclusions")
        members = [self._indices(chosen, "a set") for chosen in sets]
        custom = struct(
            "custom",
            kind=number,
            name=None if name is None else text(name).decode(),
            energy=text(energy).decode(),
            flags=_PERIODIC if periodic else 0,
            rows=len(rows),
            width=rows.shape[1],
            atoms=rows if rows.size else None,
            values=_custom.values_of(parameters or {}, len(rows)),
            method=choice("method", method, "method"),
            cutoff=_convert.number(cutoff, "cutoff", "nm"),
            switch_distance=None if switch is None else _convert.number(switch, "switch", "nm"),
            switched=switch is not None,
            long_range_correction=bool(long_range_correction),
            exclusion_count=len(excluded),
            exclusions=excluded,
            **_custom.lists_of(parameters or {}, functions or {}, members, weights, computed or {}),
        )
        self._change(c.model_add_custom, ctypes.byref(custom))

    def _texts(self, function: Callable[..., Any]) -> tuple[str, ...]:
        """All that a function gives before its first NULL."""
        found: list[str] = []
        while (item := call(function, self._resource, len(found))) is not None:
            found.append(item.decode())
        return tuple(found)

    @property
    def n_atoms(self) -> int:
        return int(call(c.model_atoms, self._resource))

    @property
    def periodic(self) -> bool:
        """Whether the energy depends on a box."""
        return bool(call(c.model_is_periodic, self._resource))

    @property
    def box(self) -> Floats | None:
        """The vectors that serve where a call gives none."""
        numbers = self.describe().get("box")
        return None if numbers is None else np.array(numbers, np.float64).reshape(3, 3)

    @property
    def terms(self) -> tuple[str, ...]:
        return self._texts(c.model_term_name)

    @property
    def parameters(self) -> dict[str, float]:
        """The global parameters, in order, with their defaults."""
        names = self._texts(c.model_parameter_name)
        return {name: call(c.model_parameter_default, self._resource, k) for k, name in enumerate(names)}

    @property
    def notes(self) -> tuple[str, ...]:
        """What its reader had to say."""
        return self._texts(c.model_note)

    @property
    def elements(self) -> Integers:
        """Atomic numbers; 0 where unknown, and for virtual sites."""
        return np.array([call(c.model_element, self._resource, atom) for atom in range(self.n_atoms)], np.int32)

    def _by_atom(self, function: Any) -> Integers:
        numbers = np.empty(self.n_atoms, np.int32)
        call(function, self._resource, numbers)
        return numbers

    @property
    def molecules(self) -> Integers:
        """Each atom's molecule."""
        return self._by_atom(c.model_molecules)

    @property
    def residues(self) -> Integers:
        """Each atom's residue, counted from 0."""
        return self._by_atom(c.model_residues)

    @property
    def atom_names(self) -> tuple[str, ...]:
        """Empty if the model has no names."""
        return self._texts(c.model_atom_name)

    def _label(self, function: Any, index: int) -> str:
        label = ctypes.create_string_buffer(int(DEFINES["LABEL_SIZE"]))
        call(function, self._resource, _convert.whole(index, "an index"), label)
        return label.value.decode()

    def atom_label(self, atom: int) -> str:
        """As "A:LEU99:CA", or with no names "C#17"."""
        return self._label(c.model_atom_label, atom)

    def residue_label(self, residue: int) -> str:
        """As "A:LEU99"."""
        return self._label(c.model_residue_label, residue)

    def read_names(self, source: FilePath | Any) -> None:
        """Takes names from a PDB, GRO or prmtop file of the same atoms, or from a Topology of OpenMM or MDTraj."""
        with _foreign.as_file(source, "Topology") as path:
            call(c.model_read_names, self._resource, path)

    def select(self, selection: str) -> Integers:
        """The rising indices of the atoms that match, as in "resid 1 to 10 and not hydrogen". None is an error."""
        atoms = np.empty(self.n_atoms, np.int32)
        return atoms[: call(c.model_select, self._resource, text(selection), atoms)].copy()

    def _indices(self, chosen: Chosen, what: str) -> Integers:
        return self.select(chosen) if isinstance(chosen, str) else _convert.indices(chosen, self.n_atoms, what)

    def describe(self) -> dict[str, Any]:
        """What `erg info --json` prints."""
        return dict(json.loads(call_for_bytes(c.model_describe, self._resource)))
